package lake

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// role says what a file is to its table. The index stores it.
type role uint8

const (
	// otherRole is that of a file that is not Parquet.
	otherRole role = iota
	dataRole
	// asideRole is that of a file that may be Parquet and is left out, of which every reader is told.
	asideRole
	// unjudgedRole is that of a file that has only been listed. It is never stored.
	unjudgedRole
)

var (
	parquetEndings = strings.Fields(".parquet .parq .pq .pqt")
	// codecEndings follow those in the names that pandas and others suggest. The file is Parquet all the same.
	codecEndings = strings.Fields(".gz .gzip .snappy .sz .zst .zstd .lz4 .lzo .br .brotli .bz2 .xz .deflate")
	// asideEndings are those of unfinished work and of spare copies, whose rows another file has or will have.
	asideEndings = strings.Fields(".tmp .temp .part .partial .inprogress .pending .crdownload ._copying_ .bak .backup .old .orig ~")
)

// IsHidden reports the names that writers give to markers, checksums and unfinished work.
func IsHidden(name string) bool {
	return name[0] == '.' || name[0] == '_' && !strings.Contains(name, "=")
}

// roleOf goes by a file's name if that says Parquet, and otherwise by how it starts: Hive and Trino give no extension.
func (t tree) roleOf(file objstore.Object) (role, error) {
	name := strings.ToLower(file.Base())
	ending := path.Ext(name)
	if slices.Contains(parquetEndings, ending) {
		return dataRole, nil
	}
	start, err := file.ReadRange(t.ctx, 0, min(4, file.Size))
	isParquet := string(start) == "PAR1" || string(start) == "PARE"
	switch {
	case errors.Is(err, objstore.ErrChanged) && !file.IsRemote(), errors.Is(err, fs.ErrNotExist):
		return otherRole, nil // it is being written, so the next look will find it changed
	case errors.Is(err, fs.ErrPermission) && ending != "" && !slices.Contains(codecEndings, ending):
		return asideRole, nil
	case err != nil:
		return otherRole, err
	case slices.Contains(codecEndings, ending) && slices.Contains(parquetEndings, path.Ext(strings.TrimSuffix(name, ending))):
		if !isParquet {
			return otherRole, pgerr.New(pgerr.FeatureNotSupported, "file %q is named as Parquet, but does not start as Parquet does", file.Name()).
				WithHint("If it was compressed as a whole, unpack it.")
		}
	case !isParquet:
		return otherRole, nil
	case slices.ContainsFunc(asideEndings, func(aside string) bool { return strings.HasSuffix(name, aside) }),
		slices.ContainsFunc(parquetEndings, func(own string) bool { return strings.Contains(name, own+".") }):
		return asideRole, nil
	}
	return dataRole, nil
}

// warnOfAside names the files that are left out among some folders.
func (t tree) warnOfAside(notify pgerr.Notifier, folders []*folder) {
	var first string
	count := 0
	for _, f := range folders {
		for _, e := range f.files {
			if e.role == asideRole {
				if count++; count == 1 {
					first = e.path
				}
			}
		}
	}
	if count > 0 {
		notify(pgerr.Warning, pgerr.New(pgerr.GeneralWarning, "file %q is left out, though it may be Parquet", t.name(first)).
			WithDetail("It is named as a spare copy or unfinished work is, or cannot be opened. Such files: %d.", count).
			WithHint("End its name in .parquet to have it read, or start it with _ to hide it."))
	}
}

const (
	deltaLog        = "_delta_log"
	hudiTimeline    = ".hoodie"
	icebergMetadata = "metadata"
	icebergData     = "data"
)

// RefuseTableFormat returns an error if a name in a folder shows that a log decides which of the files around it count.
func RefuseTableFormat(folder, name string) error {
	format, hint := "", "Export the table as plain Parquet with a program that reads its log."
	switch {
	case name == deltaLog:
		format = "a Delta Lake"
	case name == hudiTimeline, strings.HasPrefix(name, hudiTimeline+"_partition_metadata"):
		format = "a Hudi"
	case strings.Contains(name, ".metadata.json") && path.Base(folder) == icebergMetadata:
		format, folder, hint = "an Iceberg", strings.TrimSuffix(folder, "/"+icebergMetadata), "Read it with CREATE FOREIGN TABLE ... SERVER iceberg."
	default:
		return nil
	}
	return pgerr.New(pgerr.FeatureNotSupported, "folder %q holds %s table, which cannot be read as plain Parquet", folder, format).
		WithDetail("Its Parquet files may hold rows that its log has since deleted or replaced.").
		WithHint("%s", hint)
}

// refuseEnclosingTable looks for such a log above the tree, as far up as paths are allowed.
func (t tree) refuseEnclosingTable() error {
	var logs []objstore.Ref
	for within := t.top; within.Key != ""; {
		above := objstore.Ref{Store: within.Store, Key: within.Key[:max(0, strings.LastIndexByte(within.Key, '/'))]}
		if logs = append(logs, above.Join(deltaLog), above.Join(hudiTimeline)); within.Base() == icebergData {
			logs = append(logs, above.Join(icebergMetadata))
		}
		within = above
	}
	if !t.top.IsRemote() {
		t.workers = 1
	}
	return t.each(len(logs), func(i int) error { return t.refuseLog(logs[i]) })
}

// refuseLog looks for a folder that most often is not there. One that may not be seen is taken to be absent.
func (t tree) refuseLog(log objstore.Ref) (err error) {
	var listed []objstore.Entry
	if log.Base() == icebergMetadata || log.IsRemote() { // there a listing is one request, and a Stat two
		listed, err = log.List(t.ctx)
	} else {
		_, err = log.Stat(t.ctx)
	}
	switch {
	case err == nil && log.Base() != icebergMetadata:
		return RefuseTableFormat(strings.TrimSuffix(log.Name(), "/"+log.Base()), log.Base())
	case errors.Is(err, objstore.ErrUnavailable) && !pgerr.Is(err, pgerr.InsufficientPrivilege):
		return err
	}
	for _, found := range listed {
		if err := RefuseTableFormat(log.Name(), found.Base()); err != nil {
			return err
		}
	}
	return t.ctx.Err()
}
