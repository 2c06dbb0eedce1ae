"""The prior of a family that is solved by tool calls alone: a program whose steps can be filled in and followed.

`detours` takes needless lookups out of the passes, `routes` reads each run, `plan` picks the steps and their
conditions, `blanks` tells constants from the task's own values, and `program` words them.
"""
