package settings

import (
	"math"
	"math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// A unit is what a number counts: so many of the least unit of its family. The zero unit is for plain numbers.
type unit struct {
	name string
	size float64
	// family lists the units in which the number may be written, from the greatest.
	family []unit
}

var (
	memoryUnits = []unit{{name: "TB", size: 1 << 40}, {name: "GB", size: 1 << 30}, {name: "MB", size: 1 << 20}, {name: "kB", size: 1 << 10}, {name: "B", size: 1}}
	timeUnits   = []unit{{name: "d", size: 864e8}, {name: "h", size: 36e8}, {name: "min", size: 6e7}, {name: "s", size: 1e6}, {name: "ms", size: 1e3}, {name: "us", size: 1}}

	inBytes        = unit{"B", 1, memoryUnits}
	inKilobytes    = unit{"kB", 1 << 10, memoryUnits}
	inBlocks       = unit{"8kB", 8 << 10, memoryUnits}
	inMilliseconds = unit{"ms", 1e3, timeUnits}
	inSeconds      = unit{"s", 1e6, timeUnits}
)

var numberSyntax = regexp.MustCompile(`^\s*([-+]?(?:0[xX][[:xdigit:]]+|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?))\s*(\S*)\s*$`)

// read returns a number as a count of u. As in C, a whole number may be hexadecimal, or octal where wholeness is asked for.
func (u unit) read(input string, whole bool) (n float64, ok bool) {
	parts := numberSyntax.FindStringSubmatch(input)
	if parts == nil {
		return 0, false
	}
	digits, suffix := parts[1], parts[2]
	n, err := strconv.ParseFloat(digits, 64)
	if strings.ContainsAny(digits, "xX") || whole && !strings.ContainsAny(digits, ".eE") {
		var i int64
		i, err = strconv.ParseInt(digits, 0, 64)
		n = float64(i)
	}
	if err != nil || suffix == "" {
		return n, err == nil
	}
	written := slices.IndexFunc(u.family, func(other unit) bool { return other.name == suffix })
	if written < 0 {
		return 0, false
	}
	// A fraction is rounded to the next smaller unit.
	n *= u.family[written].size
	if written+1 < len(u.family) {
		step := u.family[written+1].size
		n = math.RoundToEven(n/step) * step
	}
	return n / u.size, true
}

// show writes a count of u in the greatest unit that leaves it whole.
func (u unit) show(n float64, format func(float64) string) string {
	for i, other := range u.family {
		if count := n * u.size / other.size; n > 0 && (count == math.Trunc(count) || i == len(u.family)-1) {
			return format(count) + other.name
		}
	}
	return format(n)
}

func formatWhole(n float64) string { return strconv.FormatInt(int64(n), 10) }
func formatReal(n float64) string  { return strconv.FormatFloat(n, 'g', 6, 64) }

func number(whole bool, u unit, low, high float64, store func(*Values, float64)) kind {
	name, format := "real", formatReal
	if whole {
		name, format = "integer", formatWhole
	}
	return kind{name: name, unit: u.name, low: format(low), high: format(high), parse: func(parameter, input string) (value, error) {
		n, ok := u.read(input, whole)
		if whole {
			n = math.RoundToEven(n)
		}
		switch {
		case !ok || whole && math.Abs(n) > math.MaxInt32:
			return value{}, invalid(parameter, input)
		case n < low || n > high:
			return value{}, pgerr.New(pgerr.InvalidParameterValue, "%s is outside the valid range for parameter %q (%s .. %s)",
				strings.TrimSpace(format(n)+" "+u.name), parameter, format(low), format(high))
		}
		v := typed(u.show(n, format), n, store)
		v.inUnits = format(n)
		return v, nil
	}}
}

func integer(low, high int, store func(*Values, int)) kind {
	return number(true, unit{}, float64(low), float64(high), func(v *Values, n float64) { store(v, int(n)) })
}

// count and fraction are numbers that nothing reads.
func count(u unit, low, high float64) kind { return number(true, u, low, high, nil) }
func fraction(low, high float64) kind      { return number(false, unit{}, low, high, nil) }

// orZero also allows 0, which turns off what the number governs.
func (k kind) orZero(u unit) kind {
	parse, zero := k.parse, count(u, 0, 0).parse
	k.low, k.parse = "0", func(parameter, input string) (value, error) {
		if v, err := zero(parameter, input); err == nil {
			return v, nil
		}
		return parse(parameter, input)
	}
	return k
}

func powerOfTwo(low, high int, store func(*Values, int)) kind {
	k := integer(low, high, store)
	parse := k.parse
	k.parse = func(parameter, input string) (value, error) {
		v, err := parse(parameter, input)
		if n, _ := strconv.Atoi(v.text); err == nil && bits.OnesCount(uint(n)) != 1 {
			err = invalid(parameter, input).WithDetail("The size must be a power of two.")
		}
		return v, err
	}
	return k
}

// duration is a whole number of milliseconds.
func duration(least float64, store func(*Values, time.Duration)) kind {
	return number(true, inMilliseconds, least, math.MaxInt32, func(v *Values, n float64) { store(v, time.Duration(n)*time.Millisecond) })
}

// Seed names no stored value: setting it seeds the session's random numbers.
const Seed = "seed"

// ParseSeed reads the operand of SET SEED.
func ParseSeed(input string) (float64, error) {
	seed, _ := plain.read(input, false)
	_, err := fraction(-1, 1).parse(Seed, input)
	return seed, err
}
