package ddl

import (
	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/sqlfront"
)

// CreateExtension is CREATE EXTENSION.
func (r *Runner) CreateExtension(stmt *pg_query.CreateExtensionStmt) error {
	known := schema.PackageNamed(stmt.Extname)
	if known == nil {
		return pgerr.New(pgerr.FeatureNotSupported, `extension "%s" is not available`, stmt.Extname).WithHint("pg_available_extensions lists those that are built in.")
	}
	if known.Name == schema.BuiltInLanguage {
		return nil
	}
	if err := r.LockName(r.Context, schema.Path{Database: r.Database(), Name: known.Name, Space: schema.ExtensionSpace}); err != nil {
		return err
	}
	if existing, _ := r.LookupExtension(known.Name); existing != nil {
		return r.SkipIf(stmt.IfNotExists, pgerr.New(pgerr.DuplicateObject, `extension "%s" already exists`, known.Name), pgerr.DuplicateObject)
	}
	if err := r.Rights().Require(r.CurrentDatabase(), schema.Create); err != nil {
		return err
	}
	name := []*pg_query.Node{pg_query.MakeStrNode(known.Name)}
	for _, node := range stmt.Options {
		// Dumps may place one in pg_catalog, which is closed to us. Its functions then go where new ones do.
		if option := node.GetDefElem(); option.Defname == "schema" && sqlfront.OptionText(option.Arg) != schema.SystemSchema {
			name = []*pg_query.Node{option.Arg, name[len(name)-1]}
		}
	}
	path, ownership, err := r.placeMember(name, schema.ExtensionSpace, schema.ExtensionClass)
	if err != nil {
		return err
	}
	extension := &schema.Extension{Header: schema.NewHeader(r.NewOID(), path, ownership)}
	extension.Comment = known.Comment
	r.Define(extension)
	script, err := sqlfront.Parse(known.Script)
	for i := 0; i < len(script) && err == nil; i++ {
		inner, create := *r, script[i].Node.GetCreateFunctionStmt()
		inner.SQL, inner.scanned = script[i], nil
		create.Funcname = []*pg_query.Node{pg_query.MakeStrNode(path.Schema), create.Funcname[0]}
		err = inner.createFunction(create, extension.OID)
	}
	return err
}

// moveExtension takes an extension's functions along to another schema.
func (r *Runner) moveExtension(extension *schema.Extension, namespace string) error {
	for member := range r.Catalog().AllDependents(extension.OID) {
		if err := r.moveMember(member, namespace, member.Path().Name); err != nil {
			return err
		}
	}
	return nil
}
