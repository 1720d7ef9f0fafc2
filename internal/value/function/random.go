package function

import (
	"crypto/rand"
	"math"
	fastrand "math/rand/v2"
	"sync"
)

// Random is a session's source of random numbers. The zero Random is unseeded.
type Random struct {
	mu     sync.Mutex
	seeded *fastrand.Rand
}

// Seed makes the numbers that follow repeatable.
func (r *Random) Seed(seed float64) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.seeded = fastrand.New(fastrand.NewPCG(math.Float64bits(seed), 0))
}

func (r *Random) fill(out []float64, draw func(*fastrand.Rand) float64) {
	var source *fastrand.Rand
	if r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		source = r.seeded
	}
	if source == nil {
		source = fastrand.New(fastrand.NewPCG(fastrand.Uint64(), fastrand.Uint64()))
	}
	for i := range out {
		out[i] = draw(source)
	}
}

func init() {
	Define("random() float8 volatile infallible", Batchwise(func(c *Call, rows int) error {
		c.Out.Resize(rows)
		c.Random.fill(c.Out.Floats, (*fastrand.Rand).Float64)
		return nil
	}))
	Define("random_normal(mean float8 = 0, stddev float8 = 1) float8 volatile infallible", Batchwise(func(c *Call, rows int) error {
		c.Out.Resize(rows)
		c.Random.fill(c.Out.Floats, (*fastrand.Rand).NormFloat64)
		for i, z := range c.Out.Floats {
			c.Out.Floats[i] = c.Args[0].Floats[i] + c.Args[1].Floats[i]*z
		}
		return nil
	}))
	Define("setseed(float8) void volatile", Lift1(func(c *Call, seed float64) (string, error) {
		if !(seed >= -1 && seed <= 1) {
			return "", invalidParameter("setseed parameter %g is out of allowed range [-1,1]", seed)
		}
		c.Random.Seed(seed)
		return "", nil
	}))
	Define("gen_random_uuid() uuid volatile infallible", Lift(func(*Call) ([]byte, error) {
		id := make([]byte, 16)
		_, err := rand.Read(id)
		id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
		return id, err
	}))
}
