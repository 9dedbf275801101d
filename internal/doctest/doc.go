// Package doctest runs the commands and code in the READMEs and docs/, and
// checks their links and flags. It consists of tests only, which need Linux.
//
// Each page has a scratch folder, home and store. testdata/before/PAGE.sh makes
// what the page takes for granted, and then its blocks run in order:
//
//	sh       Commands for bash, which must succeed.
//	console  Commands after "$ ", run on a terminal, and what they print.
//	         There "…" stands for a part of a line.
//	go       Statements, in which no assigned error may be non-nil. They can use
//	         ctx, t, and the names in testdata/snippets/given_test.go.
//	         checked_test.go, beside it, tests what they define.
//	python   A program for Debian's Python.
//	js       A module for Node.
//	sql      Statements for the server named in the first line's comment.
//	text     A synopsis or data, which is not run.
//
// Any other block, an indented one too, fails unless it is listed in notRun
// with a reason. So does an entry of that list which matches nothing.
//
// "firn serve" runs in the background on free loopback ports, until the next one
// or the page's end. Its ports replace the default ones in later blocks, and a
// throwaway PostgreSQL replaces any postgres:// URL. Text with another address
// fails without being run.
package doctest
