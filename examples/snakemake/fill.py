"""fill.py MIB: builds a table of that size, bit by bit, and prints its checksum."""
import sys
import time
import zlib

table = []
for part in range(int(sys.argv[1]) // 10):
    table.append(bytes([part]) * (10 << 20))
    time.sleep(0.15)

checksum = 0
for rows in table:
    checksum = zlib.adler32(rows, checksum)
print(checksum)
