# Sums what `perf script -F comm,period,ip,sym,dso` prints, by call stack. A sample is a line
# of task and period, then a line for each frame, the innermost first.

function plain(name) {
	gsub(/;/, ":", name)
	return name
}

function finish() {
	if (period)
		cost[task frames] += period
	frames = ""
}

/^\t/ {
	name = object = $0
	sub(/^[ \t]*[0-9a-f]+ /, "", name)
	sub(/ \([[\/].*\)$/, "", name)
	if (name == "[unknown]" && object !~ /\(\[unknown\]\)$/) {
		sub(/.*[\/[(]/, "", object)
		sub(/[])]+$/, "", object)
		name = "[" object "]"
	}
	frames = ";" plain(name) (length($1) == 16 && $1 ~ /^ff/ ? "_[k]" : "") frames
	next
}

NF {
	finish()
	period = $NF
	sub(/ *[0-9]+ *$/, "")
	sub(/^ */, "")
	task = plain($0)
}

END {
	finish()
	for (stack in cost)
		printf "stack %s %.0f\n", stack, cost[stack]
}
