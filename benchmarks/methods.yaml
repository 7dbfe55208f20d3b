# The default study's space with trials of half the length, a task on which no method's constants were chosen.
trial: {steps: 400_000, seconds: 4}
finalists: 1
