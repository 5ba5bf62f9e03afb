#!/bin/sh
# Like many a wrapper, this exits with 0 whatever becomes of the program that it calls.
sort -n -S 400M -o sorted.txt numbers.txt
exit 0
