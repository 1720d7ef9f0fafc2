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
	define("random() float8 volatile infallible", batchwise(func(c *call, rows int) error {
		c.out.Resize(rows)
		c.Random.fill(c.out.Floats, (*fastrand.Rand).Float64)
		return nil
	}))
	define("random_normal(mean float8 = 0, stddev float8 = 1) float8 volatile infallible", batchwise(func(c *call, rows int) error {
		c.out.Resize(rows)
		c.Random.fill(c.out.Floats, (*fastrand.Rand).NormFloat64)
		for i, z := range c.out.Floats {
			c.out.Floats[i] = c.args[0].Floats[i] + c.args[1].Floats[i]*z
		}
		return nil
	}))
	define("setseed(float8) void volatile", lift1(func(c *call, seed float64) (string, error) {
		if !(seed >= -1 && seed <= 1) {
			return "", invalidParameter("setseed parameter %g is out of allowed range [-1,1]", seed)
		}
		c.Random.Seed(seed)
		return "", nil
	}))
	define("gen_random_uuid() uuid volatile infallible", lift(func(*call) ([]byte, error) {
		id := make([]byte, 16)
		_, err := rand.Read(id)
		id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
		return id, err
	}))
}
