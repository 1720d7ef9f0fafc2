package main

import "strings"

// A template is SQL with holes. {int} takes an expression of that kind, and {T} one of the result's kind.
// Every {U} of a template takes the same kind, which is picked at random. {<} is a comparison.

func templates(lines string) []string {
	return strings.FieldsFunc(strings.ReplaceAll(lines, "\t", ""), func(r rune) bool { return r == ';' || r == '\n' })
}

var anyKindTemplates = templates(`coalesce({T}, {T});nullif({T}, {T});greatest({T}, {T});least({T}, {T}, {T})
	CASE WHEN {bool} THEN {T} ELSE {T} END;CASE WHEN {bool} THEN {T} WHEN {bool} THEN {T} END
	CASE {U} WHEN {U} THEN {T} WHEN {U} THEN NULL ELSE {T} END;(ARRAY[{T}, {T}])[{int}]`)

// safeTemplates raise no error on small values.
var safeTemplates = map[kind][]string{
	integer: templates(`({int} + {int});({int} - {int});({int} * {int}::int8);(- {int});abs({int});({int} / nullif({int}, 0));({int} % 3)
		length({text});({bool})::int;({int})::int8;({num})::int8;({date} - {date});position({text} IN {text});({int} & {int})`),
	numeric: templates(`({num} + {num});({num} - {int});({num} * {num});({int})::numeric;round({num}, 1);abs({num});floor({num});(- {num})
		({num} / nullif({num}, 0));({num} % 2);extract(day FROM {date});extract(hour FROM {ts});sign({num});({num})::numeric(20,1)`),
	float: templates(`({float} + {float});({float} - {int});({float} * 2);({int})::float8;abs({float});ceil({float});date_part('month', {ts})`),
	str: templates(`({text} || {text});upper({text});lower({text});({int})::text;substr({text}, {int}::int, 2);trim({text});left({text}, {int}::int)
		replace({text}, {text}, {text});concat({text}, {int});({text})::varchar(2);({date})::text;({text} || {int});reverse({text})`),
	boolean: templates(`({U} {<} {U});({U} {<} {U});({U} = {U});({int} {<} {int});({int} = {int});({int} {<} {num});({num} {<} {float});({date} {<} {ts})
		({bool} AND {bool});({bool} AND {bool});({bool} OR {bool});({bool} OR {bool});(NOT {bool});({U} IS NULL);({U} IS NOT NULL)
		({U} IS DISTINCT FROM {U});({U} IS NOT DISTINCT FROM {U});({bool} IS TRUE);({bool} IS NOT FALSE);({bool} IS UNKNOWN)
		({U} BETWEEN {U} AND {U});({U} NOT BETWEEN SYMMETRIC {U} AND {U});({U} IN ({U}, {U}, {U}));({U} NOT IN ({U}, {U}));({int} IN (1, 2.5, NULL))
		({U} {<} ANY (ARRAY[{U}, {U}]));({int} {<} ALL ('{1,2}'));(({int}, {U}) {<} ({int}, {U}));(({U}, {int}) IN (({U}, {int}), ({U}, {int})))
		({text} LIKE 'a%');({text} NOT ILIKE '_b%');({text} ~ '^a|b$');(ROW({U}, {int}) IS NULL)`),
	date:      templates(`({date} + {int}::int);({ts})::date;({date} - 1)`),
	timestamp: templates(`({ts} + {interval});({date} + {interval});date_trunc('month', {ts});({date})::timestamp;({ts})::timestamptz;({ts} - {interval})`),
	interval:  templates(`({interval} + {interval});(- {interval});({ts} - {ts});({interval} * 2)`),
}

// riskyTemplates may fail, or show the spelling of a value.
var riskyTemplates = map[kind][]string{
	integer: templates(`({int} * {int});({int} / {int});({int} % {int});({int})::int2;({num})::int;({float})::int;({float})::int8;({text})::int
		gcd({int}, {int});({int} << 3);ascii({text});scale({num});width_bucket({num}, 0, 5, 4);cardinality(string_to_array({text}, {text}))`),
	numeric: templates(`({num} / {num});({int} / {num});({num} % {num});({float})::numeric;({text})::numeric;({num})::numeric(4,2);sqrt({num});ln({num})
		round({num}, {int}::int2 % 9);trunc({num}, 1);({num} ^ 2);extract(epoch FROM {ts});extract(epoch FROM {interval});div({num}, {num})`),
	float: templates(`({float} * {float});({float} / {float});({num})::float8;({float})::float4;sqrt({float});({text})::float8;round({float});({num} * {float})`),
	str: templates(`({U})::text;({text})::char(2);lpad({text}, {int}::int2 % 9, {text});split_part({text}, {text}, {int}::int);substr({text}, {int}::int, {int}::int)
		ROW({U}, {text})::text;ARRAY[{U}, {U}]::text;format('%s %L', {U}, {text});initcap({text});translate({text}, {text}, {text});quote_literal({U})
		to_char({ts}, 'YYYY-MM-DD HH24:MI');concat_ws({text}, {U}, {bool});pg_typeof({U})::text`),
	boolean:   templates(`({text})::bool;({text} LIKE {text} || '%');({int}::int)::bool;starts_with({text}, {text});isfinite({ts})`),
	date:      templates(`({text})::date;make_date(2020, {int}::int, {int}::int)`),
	timestamp: templates(`({ts} AT TIME ZONE 'America/New_York');date_trunc('week', {ts});({ts})::timestamp(0)`),
	interval:  templates(`({interval} * {float});({interval} / {float});age({ts}, {ts});justify_hours({interval});make_interval(days => {int}::int)`),
}

// The result of these does not depend on the order of the rows, given canonical arguments.
var aggregateTemplates = map[kind][]string{
	integer:   templates(`count(*);count({U});count(DISTINCT {U});sum({int}::int);sum(DISTINCT {int}::int);min({int});max({int});bit_or({int})`),
	numeric:   templates(`sum({num});avg({int});avg({num});sum({int}::int8);min({num});max({num});var_pop({int}::int)`),
	float:     templates(`sum({float});min({float});max({float})`),
	str:       templates(`min({text});max({text})`),
	boolean:   templates(`bool_and({bool});bool_or({bool})`),
	date:      templates(`min({date});max({date})`),
	timestamp: templates(`min({ts});max({ts})`),
	interval:  templates(`sum({interval});min({interval});max({interval})`),
}

var orderedSetTemplates = templates(`percentile_disc(0.5) WITHIN GROUP (ORDER BY {T});mode() WITHIN GROUP (ORDER BY {T} DESC)`)

// positionalTemplates are the window functions that need a total order.
var positionalTemplates = templates(`lag({T});lead({T}, 2);lag({T}, 1, {T});first_value({T});last_value({T});nth_value({T}, 2)`)

var comparisons = []string{"=", "<>", "<", "<=", ">", ">="}
