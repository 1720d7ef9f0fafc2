package stats

import "slices"

// Steps is a function of rank that never rises, and is zero past its last step.
type Steps []Step

// Step is one stretch of ranks.
type Step struct {
	Height, Width float64
}

// Area returns the sum over all ranks.
func (s Steps) Area() (area float64) {
	for _, step := range s {
		area += step.Height * step.Width
	}
	return area
}

// Top returns the greatest height.
func (s Steps) Top() float64 {
	if len(s) == 0 {
		return 0
	}
	return s[0].Height
}

// Within returns the first steps, up to an area.
func (s Steps) Within(area float64) (kept Steps) {
	for _, step := range s {
		if area <= 0 || step.Height == 0 {
			break
		}
		step.Width = min(step.Width, area/step.Height)
		kept, area = append(kept, step), area-step.Height*step.Width
	}
	return kept
}

// Zip returns what join makes of each stretch of ranks over which both functions are level.
func (s Steps) Zip(other Steps, join func(own, other, width float64) Step) (joined Steps) {
	s, other = slices.Clone(s), slices.Clone(other)
	for len(s)+len(other) > 0 {
		var width float64
		switch {
		case len(other) == 0, len(s) > 0 && s[0].Width < other[0].Width:
			width = s[0].Width
		default:
			width = other[0].Width
		}
		if step := join(s.Top(), other.Top(), width); step.Height > 0 && step.Width > 0 {
			joined = append(joined, step)
		}
		s, other = s.pass(width), other.pass(width)
	}
	return joined
}

func (s Steps) pass(width float64) Steps {
	if len(s) > 0 {
		if s[0].Width -= width; s[0].Width <= 0 {
			return s[1:]
		}
	}
	return s
}

// Add returns the sum of two functions.
func (s Steps) Add(other Steps) Steps {
	return s.Zip(other, func(a, b, width float64) Step { return Step{a + b, width} })
}

// Frequencies bounds how often the values of the column occur, the most frequent first:
// no k values together have more rows than the area of the first k ranks.
func (c *Column) Frequencies() Steps {
	all := Steps{{float64(c.missing), 1}}.Within(float64(c.missing))
	for _, part := range c.parts {
		all = all.Add(part.digest().frequencies)
	}
	return coarsened(all.Within(c.NotNull().High))
}

func (s *Summary) frequenciesOf(items []keyCount) Steps {
	maxError, rows := float64(s.MaxError()), float64(s.values())
	steps := make(Steps, 0, len(items)+1)
	for _, item := range items {
		steps = append(steps, Step{float64(item.lower) + maxError, 1})
	}
	return coarsened(append(steps, Step{maxError, rows}).Within(rows))
}

// coarsened joins steps of nearly one height. Each keeps the greater height and the area of all, so what was a bound remains one.
func coarsened(steps Steps) (coarse Steps) {
	const tolerance = 1.2
	for _, step := range steps {
		if last := len(coarse) - 1; last >= 0 && step.Height*tolerance > coarse[last].Height {
			coarse[last].Width += step.Width * step.Height / coarse[last].Height
		} else {
			coarse = append(coarse, step)
		}
	}
	return coarse
}
