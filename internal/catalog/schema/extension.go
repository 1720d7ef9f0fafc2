package schema

import "github.com/winnowdb/winnow/internal/value/types"

// Extension records that CREATE EXTENSION has made some functions in a schema.
type Extension struct {
	Header
}

// Package is an extension that can be created.
type Package struct {
	Name, Version, Comment string
	// Script is the CREATE FUNCTION of each of its members.
	Script string
}

// BuiltInLanguage is the extension that every PostgreSQL database starts with. Creating it does nothing.
const BuiltInLanguage = "plpgsql"

// Packages are those that are built in. Each has the version that PostgreSQL 16 has, so that dumps go both ways.
var Packages = []Package{
	{Name: "pg_stat_statements", Version: "1.10", Comment: "counts and times of the statements that have run"},
	{Name: "pgcrypto", Version: "1.3", Comment: "digests and random UUIDs", Script: `
		CREATE FUNCTION digest(bytea, text) RETURNS bytea IMMUTABLE STRICT RETURN winnow.digest($1, $2);
		CREATE FUNCTION digest(text, text) RETURNS bytea IMMUTABLE STRICT RETURN winnow.digest(convert_to($1, 'UTF8'), $2);
		CREATE FUNCTION gen_random_uuid() RETURNS uuid RETURN pg_catalog.gen_random_uuid()`},
	{Name: BuiltInLanguage, Version: "1.0", Comment: "accepted for the sake of dumps; the language itself is refused"},
	{Name: "uuid-ossp", Version: "1.1", Comment: "UUIDs of versions 1, 3, 4 and 5", Script: `
		CREATE FUNCTION uuid_generate_v1() RETURNS uuid RETURN winnow.timed_uuid();
		CREATE FUNCTION uuid_generate_v1mc() RETURNS uuid RETURN winnow.timed_uuid();
		CREATE FUNCTION uuid_generate_v3(namespace uuid, name text) RETURNS uuid IMMUTABLE STRICT RETURN winnow.md5_uuid($1, $2);
		CREATE FUNCTION uuid_generate_v4() RETURNS uuid RETURN pg_catalog.gen_random_uuid();
		CREATE FUNCTION uuid_generate_v5(namespace uuid, name text) RETURNS uuid IMMUTABLE STRICT RETURN winnow.sha1_uuid($1, $2);
		CREATE FUNCTION uuid_nil() RETURNS uuid IMMUTABLE RETURN '00000000-0000-0000-0000-000000000000';
		CREATE FUNCTION uuid_ns_dns() RETURNS uuid IMMUTABLE RETURN '6ba7b810-9dad-11d1-80b4-00c04fd430c8';
		CREATE FUNCTION uuid_ns_url() RETURNS uuid IMMUTABLE RETURN '6ba7b811-9dad-11d1-80b4-00c04fd430c8';
		CREATE FUNCTION uuid_ns_oid() RETURNS uuid IMMUTABLE RETURN '6ba7b812-9dad-11d1-80b4-00c04fd430c8';
		CREATE FUNCTION uuid_ns_x500() RETURNS uuid IMMUTABLE RETURN '6ba7b814-9dad-11d1-80b4-00c04fd430c8'`},
}

// PackageNamed returns nil if there is none.
func PackageNamed(name string) *Package {
	for i := range Packages {
		if Packages[i].Name == name {
			return &Packages[i]
		}
	}
	return nil
}

// ExtensionSpace is the Path.Space of extensions.
const ExtensionSpace = "extension"

// Path implements Object.
func (e *Extension) Path() Path { return e.pathIn(ExtensionSpace) }

// Class implements Owned.
func (e *Extension) Class() Class { return ExtensionClass }

// WithOwnership implements Owned.
func (e *Extension) WithOwnership(o Ownership) Owned { return withOwnership(e, o) }

// Noun implements Member.
func (e *Extension) Noun() string { return "extension" }

// Prerequisites implements Member.
func (e *Extension) Prerequisites() []types.OID { return nil }

// Dependencies implements Member.
func (e *Extension) Dependencies() []types.OID { return nil }

// Moved implements Member.
func (e *Extension) Moved(namespace, name string) Member { return moved(e, namespace, name) }

// WithTypes implements Member.
func (e *Extension) WithTypes(func(types.Type) types.Type) Member { return e }
