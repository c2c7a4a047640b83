# Reads the output of a test binary that failed under wine, prints the real failures, and exits
# with 1 if there are any. Wine lacks the call with which os.RemoveAll deletes, so every test that
# leaves a file in t.TempDir fails. A test is excused if that is all that it, or its subtests, said.
# A line from t.Log looks like one from t.Error, and counts as a failure.

function close_test() {
	if (name != "" && (said != "" || !explained)) {
		printf "%s\n%s", name, said
		real++
	}
	name = said = ""
	explained = 0
}

{ sub(/\r$/, "") }
/^ *--- FAIL: / {
	if (index($3, test "/") == 1) explained = 1 # a parent fails with its subtest
	close_test()
	name = $0
	test = $3
	next
}
/^ +testing\.go:[0-9]+: TempDir RemoveAll cleanup: .*: Invalid function\.$/ { explained = 1; excused++; next }
/^(panic|fatal error): / { close_test() }
/^FAIL$/ { close_test(); finished = 1; next }
finished { print; real++; next } # TestMain's complaint
name != "" { said = said $0 "\n"; next }
{ before = before $0 "\n" }

END {
	close_test()
	if (!finished) print before "The tests did not run to their end."
	if (real || !finished || !excused) exit 1
	printf "PASS, but for %d temporary folders that wine cannot remove\n", excused
}
