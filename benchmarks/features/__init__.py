"""Every feature through every interface, at two sizes, beside the script that an analyst would write.

A section is a module with a list `CASES`. Its scripts are in `scripts/`.
"""
