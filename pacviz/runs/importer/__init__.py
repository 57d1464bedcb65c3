"""All that pacviz knows of the formats that earlier releases stored.

Format 1 was a folder of records in the cache, which `format1_workspace` brings into a workspace.
"""
