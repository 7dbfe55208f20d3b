import sys

from bodqn_tuner.cli import main

if __name__ == "__main__":
    sys.exit(main())
