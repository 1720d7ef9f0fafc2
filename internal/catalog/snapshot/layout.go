package snapshot

import (
	"strconv"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/value/types"
)

// This file gives the keys of a table's files:
//
//	tables/OID/ID.parquet
//	tables/OID/ID.stats
//	tables/OID/ID.indexes/TAG
//	tables/OID/iceberg/NAME

// TablesFolder has a folder for each table.
const TablesFolder = "tables"

// PublishedFolder, within that of a table, has the files that are made for Iceberg's readers. Only leases hold them.
const PublishedFolder = "iceberg"

// The endings of the names of a data file and of its statistics.
const (
	DataSuffix    = ".parquet"
	SummarySuffix = ".stats"
)

// TableFolder returns the folder of a table's own files.
func TableFolder(files objstore.Store, table types.OID) objstore.Ref {
	return objstore.Ref{Store: files, Key: TablesFolder + "/" + strconv.FormatUint(uint64(table), 10)}
}

// NewFile returns a data file in a table's folder, of which only the name is known yet.
func NewFile(folder objstore.Ref, id int64) *File {
	f := &File{ID: id, Folder: folder}
	f.Path = f.named(folder, DataSuffix).Key
	return f
}

func (f *File) named(folder objstore.Ref, ending string) objstore.Ref {
	return folder.Join(strconv.FormatInt(f.ID, 10) + ending)
}

// Data returns the Parquet file.
func (f *File) Data() objstore.Object {
	if f.Foreign == nil {
		return objstore.Object{Ref: objstore.Ref{Store: f.Folder.Store, Key: f.Path}, Size: f.Bytes}
	}
	return objstore.Object{Ref: f.Foreign.Top.Join(f.Path), Size: f.Bytes, Version: f.Modified, Stamp: f.Stamp}
}

// Location returns how to open the file.
func (f *File) Location() columnstore.Location {
	if f.Foreign == nil {
		return columnstore.Location{Object: f.Data(), Own: true}
	}
	return columnstore.Location{Object: f.Data(), As: f.Foreign.Projection}
}

// Summary returns where the file's statistics lie.
func (f *File) Summary() objstore.Ref {
	if f.Foreign == nil {
		return f.named(f.Folder, SummarySuffix)
	}
	return f.named(f.Foreign.Summaries, SummarySuffix)
}

// Indexes returns the folder of the indexes of a file that is not foreign.
func (f *File) Indexes() objstore.Ref { return f.named(f.Folder, ".indexes") }

// Index returns where the file's index for a tag lies.
func (f *File) Index(tag string) objstore.Ref { return f.Indexes().Join(tag) }
