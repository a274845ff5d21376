"""R as a black box: a running session, and recorded answers for machines without one."""
