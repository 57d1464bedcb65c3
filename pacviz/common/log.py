"""The logger for notes and warnings that are not part of a result."""

import logging

log = logging.getLogger("pacviz")
