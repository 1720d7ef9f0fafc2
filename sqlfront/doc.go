// Package sqlfront turns SQL text into logical plans.
//
// [Parse] reads text with PostgreSQL's own grammar. A [Binder] then resolves names, chooses functions, operators
// and casts by PostgreSQL's rules, and builds a plan that is correct as it stands. Making it fast is the optimizer's job.
//
// A wrong statement gets PostgreSQL's SQLSTATE, message and position. Whatever is not supported gets 0A000.
package sqlfront
