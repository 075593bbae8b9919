# BENCH takes the benchmark's flags, such as `make bench BENCH="--records 100000 forms"`.

EXTRA_BENCHES += bench-program
.PHONY: bench-program

bench-program: dist/floodmark need-python need-redis need-jq
	target/release/floodmark-bench $(BENCH)
