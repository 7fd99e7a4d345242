"""What fio makes of the options of a job.

`names` has the options, `numbers` and `words` their values, `engines` those that choose how I/O is
issued, and `ranges` the bytes that each job covers.
"""
