"""The Python names of earlier releases, for programs that were written against them.

`aliases.py` says where each has gone, `importer.py` makes the old imports work, and `adapters/` holds what an alias
can't express. Pawl's own code uses none of it: `runs` and `control` only switch the importer on.
"""
