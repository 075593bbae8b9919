"""Takes the repeats out of a dump on standard input: python dedup.py STATE < DUMP"""

import os
import sys

import floodmark

with floodmark.Filter(sys.argv[1]) as dedup:
    is_last = False
    while not is_last:
        piece = os.read(sys.stdin.fileno(), 1 << 20)
        is_last = not piece
        # It commits only after the output: a crash in between costs repeats, and never a change.
        with dedup.transaction():
            sys.stdout.buffer.write(dedup.sift(piece, is_last).passed)
            sys.stdout.buffer.flush()
