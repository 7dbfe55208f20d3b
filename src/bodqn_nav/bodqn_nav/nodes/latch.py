"""The emergency stop, kept in a file so that it outlives the process."""

import os
from pathlib import Path

from std_srvs.srv import SetBool

from bodqn_nav.nodes.node import Node


class EmergencyStop:
    def __init__(self, node: Node) -> None:
        home = Path(os.environ.get("ROS_HOME") or Path.home() / ".ros")
        robot = f"{node.context.get_domain_id()}{node.get_namespace().replace('/', '.')}"
        self._path = home / "bodqn" / f"emergency_stop.{robot}"
        self.latched = self._path.exists()
        node.create_service(SetBool, "emergency_stop", self._set)

    def _set(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        self.latched |= request.data  # The robot stops even if the file cannot be written.
        try:
            if request.data:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                self._path.touch()
            else:
                self._path.unlink(missing_ok=True)
            self.latched, response.success = request.data, True
        except OSError as error:
            response.message = f"{self._path}: {error.strerror}; a restart would not keep this setting"
        return response
