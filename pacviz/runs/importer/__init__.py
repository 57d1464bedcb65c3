"""All that pacviz knows of the formats that earlier releases stored. It has three ways in.

- Format 1 was a folder of records in the cache. `format1_workspace` brings it into a workspace, when one is opened.
- Format 2 had run files much like today's. `format2` upgrades one as it is read, and the next save stores it so.
- Users keep reports and the results of sweeps. `results` lets those serve as they did.
"""
