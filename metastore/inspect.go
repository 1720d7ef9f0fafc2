package metastore

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
)

// Inspection is what is wrong with the metastore of a data directory, and a copy of all that is sound in it.
// It keeps servers out of the directory until it is closed.
type Inspection struct {
	Dir      *objstore.Local
	Problems []Problem
	// State is what the sound rows describe.
	State *snapshot.Snapshot
	// Leases are the sound ones. A repair ends them.
	Leases []Lease
	// Format is that of the directory.
	Format int
	// ID is that of the store. Home is unknown if HasLostHome is set, and a repair records it as it is then.
	ID          string
	Home        Home
	HasLostHome bool
	// Files holds the files of State. It is Dir, until [Inspection.Relocate].
	Files objstore.Store

	lock io.Closer
	// scratch lies outside the directory, which only a repair may change.
	scratch         *objstore.Local
	original, sound *database
}

// Inspect examines a store that no server has open, and changes nothing. With forRepair, [Inspection.Repair] may follow.
func Inspect(ctx context.Context, dir, location string, forRepair bool) (_ *Inspection, err error) {
	in := &Inspection{}
	if in.Dir, err = objstore.NewLocal(dir); err != nil {
		return nil, err
	}
	if in.scratch, err = objstore.NewLocal(filepath.Join(os.TempDir(), "winnow-check-"+rand.Text())); err != nil {
		return nil, err
	}
	if err := in.inspect(ctx, location, forRepair); err != nil {
		return nil, errors.Join(err, in.Close())
	}
	return in, nil
}

// Scratch returns a folder outside the directory, which goes when the inspection is closed.
func (in *Inspection) Scratch() objstore.Ref { return in.scratch.At("files") }

// Close unlocks the directory.
func (in *Inspection) Close() (err error) {
	for _, d := range []*database{in.original, in.sound} {
		if d != nil {
			err = errors.Join(err, d.close())
		}
	}
	if in.lock != nil {
		err = errors.Join(err, in.lock.Close())
	}
	return errors.Join(err, in.scratch.Delete(context.Background(), ""))
}

func (in *Inspection) inspect(ctx context.Context, location string, forRepair bool) (err error) {
	_, noIdentity := in.Dir.Stat(ctx, IdentityFile)
	if _, noWitness := in.Dir.Stat(ctx, witnessFile); noIdentity != nil && noWitness != nil {
		return fmt.Errorf("%s is not a Winnow data directory: %w", in.Dir.Name(""), noIdentity)
	}
	take := in.Dir.LockShared
	if forRepair {
		take = in.Dir.Lock
	}
	// A backup has no lock until it is served.
	if in.lock, err = lockDirectory(in.Dir, take); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	witnessed, copies, err := readWitness(ctx, in.Dir)
	if err != nil {
		return err
	}
	if witnessed != nil && witnessed.inPostgreSQL && location == "" {
		return fmt.Errorf("the metastore of %s is kept in PostgreSQL: give its URL", in.Dir.Name(""))
	}
	found, unreadable := readIdentity(ctx, in.Dir)
	if unreadable != nil && noIdentity == nil && !errors.Is(unreadable, ErrDamaged) {
		return unreadable
	}
	a := audit{tables: allTables, witnessed: witnessed}
	if err := in.salvage(ctx, location, &a); err != nil {
		return err
	}
	// Of the three that carry the id, two outvote one.
	if witnessed != nil && found.StoreID != witnessed.id && (found.StoreID == "" || a.head != nil && a.head.id == witnessed.id) {
		a.report(false, "%s is missing or damaged", in.Dir.Name(IdentityFile))
		found, in.HasLostHome = identity{directoryFormat, witnessed.id, found.Home}, found.StoreID == ""
	}
	if found.StoreID == "" {
		return fmt.Errorf("neither %s nor %s can be read in %s", IdentityFile, witnessFile, in.Dir.Name(""))
	}
	if err := a.requireOwner(in.Dir, found.StoreID); err != nil {
		return err
	}
	if a.compare(in.Dir, found); witnessed != nil && copies < witnessCopies {
		a.report(false, "one of the two copies in %s is damaged", in.Dir.Name(witnessFile))
	}
	if err := in.settle(ctx, &a, found.StoreID); err != nil {
		return err
	}
	in.Problems, in.Format, in.ID, in.Home = a.problems, found.Format, found.StoreID, found.Home
	in.Leases = a.leases
	return in.Relocate(ctx, in.Dir)
}

// Relocate says which store holds the files of tables.
func (in *Inspection) Relocate(ctx context.Context, files objstore.Store) (err error) {
	in.Files = files
	in.State, err = in.sound.Load(ctx, files)
	return err
}

// salvage reads SQLite from a copy of its files, since even a reader writes beside them.
func (in *Inspection) salvage(ctx context.Context, location string, a *audit) error {
	folders := map[string]*objstore.Local{}
	for _, name := range []string{"original", "sound"} {
		folder, err := objstore.NewLocal(in.scratch.Name(name))
		if folders[name] = folder; err != nil {
			return err
		}
	}
	for _, key := range []string{sqliteFile, logFile} {
		if location != "" {
			break
		}
		if err := copyFile(ctx, in.Dir.At(key), folders["original"].At(key)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	var err error
	if in.original, err = connect(ctx, folders["original"], location); err != nil {
		return err
	}
	if in.sound, err = connect(ctx, folders["sound"], ""); err != nil {
		return err
	}
	return in.sound.fill(ctx, a, in.original, in.original.readers)
}

func copyFile(ctx context.Context, from, to objstore.Ref) error {
	source, err := from.Stream(ctx)
	if err != nil {
		return err
	}
	defer source.Close()
	return to.Write(ctx, objstore.Durable, func(out io.Writer) error {
		_, err := io.Copy(out, source)
		return err
	})
}

// settle makes a whole metastore of the sound rows. Its commit follows every earlier one, so that none of those can pass for newer.
func (in *Inspection) settle(ctx context.Context, a *audit, id string) error {
	h := head{lastOID: int64(schema.FirstUserOID - 1)}
	if a.head != nil {
		h = *a.head
	} else {
		// Any object may hold OIDs of its own, which only its definition tells.
		const margin = 1 << 16
		err := in.sound.readers.QueryRowContext(ctx, `SELECT (SELECT max(coalesce(max(oid), 0), $1) + $2 FROM objects), (SELECT coalesce(max(file_id), 0) FROM files)`,
			h.lastOID, margin).Scan(&h.lastOID, &h.lastFileID)
		if err != nil {
			return err
		}
	}
	if h.id = id; a.witnessed != nil {
		h.commit = max(h.commit, a.witnessed.commit+1)
	}
	return in.sound.transact(func(w *writer) {
		for _, t := range []*table{filesTable, intradayTable} {
			lost := w.exec(`DELETE FROM ` + t.name + ` WHERE (table_oid, partition_key) NOT IN (SELECT table_oid, partition_key FROM partitions)`)
			if lost > 0 {
				a.report(true, "%d rows of %s belong to a partition that is lost", lost, t.name)
			}
		}
		if anyLoss(a.problems) {
			w.remove(statsTable, `TRUE`) // they may describe files whose ids will be given out again
		}
		w.restart(h)
	})
}

// Repair replaces the metastore with one that holds state, which is derived from State. SQLite's old files go to a folder
// of the directory, aside.
func (in *Inspection) Repair(ctx context.Context, state *snapshot.Snapshot, aside string) error {
	if err := in.sound.transact(func(w *writer) { w.save(in.State, state) }); err != nil {
		return err
	}
	replace := in.replaceSQLite
	if in.original.inPostgreSQL() {
		replace = in.replaceInPostgreSQL
	}
	repaired, err := replace(ctx, aside)
	if err != nil {
		return err
	}
	if err := writeWitness(ctx, in.Dir, repaired.testimony()); err != nil {
		return err
	}
	return writeIdentity(ctx, in.Dir, repaired.head.id, in.Home)
}

func (in *Inspection) replaceSQLite(ctx context.Context, aside string) (*database, error) {
	const next = TempFolder + "/" + sqliteFile
	if err := in.sound.close(); err != nil {
		return nil, err
	}
	if _, err := in.sound.folder.Stat(ctx, logFile); err == nil {
		return nil, fmt.Errorf("could not finish the new metastore in %s", in.scratch.Name(""))
	}
	if err := copyFile(ctx, in.sound.folder.At(sqliteFile), in.Dir.At(next)); err != nil {
		return nil, err
	}
	for _, key := range []string{logIndexFile, logFile, sqliteFile} {
		if err := in.Dir.Move(ctx, key, aside+"/"+key); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return in.sound, in.Dir.Move(ctx, next, sqliteFile)
}

func (in *Inspection) replaceInPostgreSQL(ctx context.Context, _ string) (*database, error) {
	if err := in.original.migrate(ctx, newestVersion); err != nil {
		return nil, err
	}
	return in.original, in.original.transact(func(w *writer) {
		w.exec(`TRUNCATE objects, settings, leases CASCADE`)
		for _, t := range allTables[1:] {
			w.fail(t.scan(ctx, in.sound.readers, "", nil, func(r *row) error {
				w.insert(t, r.values...)
				return w.err
			}))
		}
		w.restart(in.sound.head)
	})
}
