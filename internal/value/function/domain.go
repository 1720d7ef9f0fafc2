package function

import (
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// MeetsDomain takes the result of a constraint, and the schema and name of its domain and its own name, which is empty
// for NOT NULL. It is true, unless it raises the error for a result that is false.
var MeetsDomain = func() *Function {
	f := Batchwise(func(c *Call, rows int) error {
		for row, met := range c.Args[0].Ints[:rows] {
			if met == 0 && !c.Args[0].IsNull(row) {
				return errDomain(c.Args[1].Value(row).Bytes, c.Args[2].Value(row).Bytes, c.Args[3].Value(row).Bytes)
			}
			c.Out.AppendInt(1)
		}
		return nil
	})
	f.TakesNulls = true
	return f.Named("MEETS_DOMAIN")
}()

func errDomain(namespace, domain, constraint string) error {
	err := pgerr.New(pgerr.NotNullViolation, "domain %s does not allow null values", domain)
	if constraint != "" {
		err = pgerr.New(pgerr.CheckViolation, `value for domain %s violates check constraint "%s"`, domain, constraint)
	}
	err.Schema, err.Constraint = namespace, constraint
	return err
}

// Domains serves a function that makes values of a type that its caller chooses.
type Domains interface {
	// DomainTest returns what raises the error for a value, or a NULL, that a domain within a type forbids.
	// The result serves one goroutine.
	DomainTest(env *Env, t types.Type) (func(types.Value) error, error)
}
