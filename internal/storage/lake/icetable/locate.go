package icetable

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/winnowdb/winnow/internal/base/cache"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/storage/iceberg"
)

const (
	hintFile       = "version-hint.text"
	metadataEnding = ".metadata.json"
)

// A file named vN is committed by being given that name. One named N-uuid is written first, and counts only if a catalog
// then points to it, which the folder does not show. So the highest is taken to count unless the folder speaks against it:
// by a rival of the same number, by a later file that it does not follow, or by the loss of its manifest list.
var (
	renamedName = regexp.MustCompile(`^v(\d{1,19})(\.gz)?\.metadata\.json(\.gz)?$`)
	catalogName = regexp.MustCompile(`^(\d{1,15})-[[:xdigit:]]{8}-[[:xdigit:]]{4}-.*\.metadata\.json(\.gz)?$|^(\d{5})-.*\.metadata\.json(\.gz)?$`)
)

// numbered is a metadata file with a number in its name.
type numbered struct {
	objstore.Entry
	number    int64
	isRenamed bool
}

// candidates is the metadata files of a folder, from the highest number.
type candidates struct {
	folder  objstore.Ref
	files   []numbered
	hasHint bool
}

func (r reader) locate(top objstore.Ref) (objstore.Object, *iceberg.Metadata, error) {
	found, err := top.Stat(r.ctx)
	if err != nil {
		return objstore.Object{}, nil, err
	}
	if !found.Folder {
		return r.readMetadata(found)
	}
	if within, err := top.Join(metadataFolder).Stat(r.ctx); err == nil && within.Folder {
		found = within
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return objstore.Object{}, nil, err
	}
	c, err := r.candidatesIn(found)
	if err != nil {
		return objstore.Object{}, nil, err
	}
	return r.newest(c)
}

func (r reader) candidatesIn(folder objstore.Entry) (*candidates, error) {
	kept := r.cache
	if folder.Stamp == 0 {
		kept = nil
	}
	return cache.Load(kept, keyOf("folder", folder.Object, ""), func() (*candidates, int64, error) {
		const fileBytes = 256
		entries, err := folder.List(r.ctx)
		c := &candidates{folder: folder.Ref}
		for _, e := range entries {
			name := e.Base()
			if c.hasHint = c.hasHint || name == hintFile; e.Folder || !strings.Contains(name, metadataEnding) {
				continue
			}
			if number, isRenamed, ok := numberOf(name); ok {
				c.files = append(c.files, numbered{e, number, isRenamed})
			}
		}
		slices.SortStableFunc(c.files, func(a, b numbered) int { return cmp.Compare(b.number, a.number) })
		return c, fileBytes * int64(1+len(c.files)), err
	})
}

func numberOf(name string) (number int64, isRenamed, ok bool) {
	var digits string
	if parts := renamedName.FindStringSubmatch(name); parts != nil {
		digits, isRenamed = parts[1], true
	} else if parts := catalogName.FindStringSubmatch(name); parts != nil {
		digits = parts[1] + parts[3]
	}
	number, err := strconv.ParseInt(digits, 10, 64)
	return number, isRenamed, err == nil
}

// settling is how long after its last change a metadata file that cannot be parsed may be one that is still being written.
const settling = 500 * time.Millisecond

func (r reader) readMetadata(file objstore.Entry) (objstore.Object, *iceberg.Metadata, error) {
	for deadline := time.Now().Add(settling); ; {
		m, err := r.parseMetadata(file.Object)
		if !pgerr.Is(err, pgerr.DataCorrupted) && !errors.Is(err, objstore.ErrChanged) || time.Since(file.Modified) > settling || time.Now().After(deadline) {
			return file.Object, m, err
		}
		time.Sleep(settling / 50)
		if file, err = file.Stat(r.ctx); err != nil {
			return file.Object, nil, err
		}
	}
}

func (r reader) parseMetadata(file objstore.Object) (*iceberg.Metadata, error) {
	if file.Size > iceberg.MaxMetadataBytes {
		return nil, pgerr.New(pgerr.ProgramLimitExceeded, "file %q is too large to be the metadata of an Iceberg table", file.Name())
	}
	return cache.Load(r.cache, keyOf("metadata", file, ""), func() (*iceberg.Metadata, int64, error) {
		m, reserved, err := parse(r, "metadata file", file, iceberg.ParseMetadata)
		return m, reserved / 2, err // the text and the earlier snapshots are gone
	})
}

// readListed takes a file as it is now, since it can change while its folder does not.
func (r reader) readListed(file objstore.Entry) (_ objstore.Object, _ *iceberg.Metadata, err error) {
	if !file.IsRemote() {
		if file, err = file.Stat(r.ctx); err != nil {
			return file.Object, nil, err
		}
	}
	return r.readMetadata(file)
}

const nameTheFile = "Give the path of the metadata file that the table's catalog names, or remove the files that do not count."

func (c *candidates) ambiguous(format, first, second string) error {
	return pgerr.New(pgerr.ObjectNotInPrerequisiteState, "cannot tell which metadata file in %q is the current one", c.folder.Name()).
		WithDetail(format, first, second).
		WithHint(nameTheFile)
}

func (r reader) newest(c *candidates) (none objstore.Object, _ *iceberg.Metadata, _ error) {
	hint, err := r.readHint(c)
	if err != nil {
		return none, nil, err
	}
	hinted, err := strconv.ParseInt(hint, 10, 64)
	if hint != "" && err != nil {
		return r.readNamedByHint(c, hint)
	}
	if hint != "" && !slices.ContainsFunc(c.files, func(f numbered) bool { return f.number >= hinted }) {
		// Either the writer has committed since the folder was listed, and the next attempt will see that, or files are lost.
		return none, nil, pgerr.New(pgerr.UndefinedFile, "folder %q has no metadata file of the version %d that its %s names: %w", c.folder.Name(), hinted, hintFile, fs.ErrNotExist)
	}
	if len(c.files) == 0 {
		return none, nil, pgerr.New(pgerr.UndefinedFile, "folder %q holds no Iceberg table", c.folder.Name()).
			WithHint("Give the path of a table's folder, or of one of its metadata files.")
	}
	if top := c.files[0]; hint != "" && top.number != hinted && !slices.ContainsFunc(c.files, func(f numbered) bool { return f.isRenamed }) {
		return none, nil, c.ambiguous("The hint names version %s, but %q is later, and may be of a commit that failed.", hint, top.Base())
	}
	file, m, err := r.highest(c, hint != "")
	if err == nil {
		err = r.refuseIfOvertaken(c, file, m)
	}
	return file, m, err
}

// readHint returns nothing if there is none, or it is being written.
func (r reader) readHint(c *candidates) (string, error) {
	const longest = 1024
	if !c.hasHint {
		return "", nil
	}
	found, err := c.folder.Join(hintFile).Stat(r.ctx)
	if errors.Is(err, fs.ErrNotExist) || err == nil && found.Size == 0 {
		return "", nil
	} else if err != nil {
		return "", err
	}
	text, err := found.ReadRange(r.ctx, 0, min(found.Size, longest))
	return strings.TrimSpace(string(text)), err
}

// readNamedByHint takes the writer at its word: any later file is of a commit that has not succeeded.
func (r reader) readNamedByHint(c *candidates, name string) (none objstore.Object, _ *iceberg.Metadata, err error) {
	if strings.ContainsAny(name, "/\x00") {
		return none, nil, r.describe(errors.New("it holds neither a number nor the name of a file"), "version hint", c.folder.Join(hintFile))
	}
	endings := []string{".gz" + metadataEnding, metadataEnding}
	if strings.Contains(name, metadataEnding) {
		endings = []string{""}
	}
	for _, ending := range endings {
		var found objstore.Entry
		if found, err = c.folder.Join(name + ending).Stat(r.ctx); err == nil {
			return r.readMetadata(found)
		}
	}
	return none, nil, err
}

// highest returns the file with the highest number. If there are names of both kinds, one must have followed the other,
// or a hint must speak for those named vN.
func (r reader) highest(c *candidates, isHinted bool) (file objstore.Object, m *iceberg.Metadata, _ error) {
	for _, isRenamed := range []bool{true, false} {
		ofKind := func(f numbered) bool { return f.isRenamed == isRenamed }
		i := slices.IndexFunc(c.files, ofKind)
		if i < 0 {
			continue
		}
		top := c.files[i]
		if next := slices.IndexFunc(c.files[i+1:], ofKind); next >= 0 && c.files[i+1+next].number == top.number {
			return file, nil, c.ambiguous("%q and %q have the same number, as after a commit that failed, or a table that was dropped and made again.", top.Base(), c.files[i+1+next].Base())
		}
		other, read, err := r.readListed(top.Entry)
		switch {
		case err != nil:
			return file, nil, err
		case m == nil || earlierFiles(read)[file.Base()]:
			file, m = other, read
		case !isHinted && !earlierFiles(m)[other.Base()] && (m.UUID != read.UUID || m.LastUpdatedMillis != read.LastUpdatedMillis):
			return file, nil, c.ambiguous("Neither of %q and %q follows from the other.", file.Base(), other.Base())
		}
	}
	return file, m, nil
}

func earlierFiles(m *iceberg.Metadata) map[string]bool {
	names := make(map[string]bool, len(m.MetadataLog))
	for _, entry := range m.MetadataLog {
		names[path.Base(entry.File)] = true
	}
	return names
}

// origin says which table a metadata file is of, and when it was made.
type origin struct {
	uuid          string
	updatedMillis int64
}

// refuseIfOvertaken looks for a history that went on after the chosen file was written, and has not yet reached its number: that of a table
// made again, or of one that its catalog has set back. Such files are not in its log, and were written later or have numbers that others have too.
func (r reader) refuseIfOvertaken(c *candidates, chosen objstore.Object, m *iceberg.Metadata) error {
	logged := earlierFiles(m)
	top := c.files[slices.IndexFunc(c.files, func(f numbered) bool { return f.Ref == chosen.Ref })]
	var suspects []numbered
	for i, f := range c.files {
		repeated := i > 0 && c.files[i-1].number == f.number || i+1 < len(c.files) && c.files[i+1].number == f.number
		// One that is renamed takes the place of the earlier table's, and so has a name that is logged.
		if later := f.Modified.After(top.Modified); f.Ref != chosen.Ref && (later && f.isRenamed || !logged[f.Base()] && (later || repeated)) {
			suspects = append(suspects, f)
		}
	}
	return r.each(len(suspects), func(i int) error {
		found, err := cache.Load(r.cache, keyOf("origin", suspects[i].Object, ""), func() (*origin, int64, error) {
			other, _, err := parse(r, "metadata file", suspects[i].Object, iceberg.ParseMetadata)
			if pgerr.Is(err, pgerr.DataCorrupted) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, objstore.ErrChanged) {
				return &origin{}, 0, nil // it was left by a commit that failed, or is being written or removed
			} else if err != nil {
				return nil, 0, err
			}
			return &origin{other.UUID, other.LastUpdatedMillis}, int64(len(other.UUID)), nil
		})
		switch {
		case err != nil:
			return err
		case found.uuid != "" && m.UUID != "" && found.uuid != m.UUID:
			if found.updatedMillis >= m.LastUpdatedMillis {
				return c.ambiguous("%q has the highest number, but %q is later and of another table, as after a table was dropped and made again.", chosen.Base(), suspects[i].Base())
			}
		case found.updatedMillis > m.LastUpdatedMillis && !top.isRenamed && !suspects[i].isRenamed:
			return c.ambiguous("%q has the highest number, but %q is later, as after the catalog was set back to an earlier file.", chosen.Base(), suspects[i].Base())
		}
		return nil
	})
}

// refuseIfWithdrawn looks for the manifest list of a file that only a catalog could confirm. A writer who knows that its commit has
// failed removes that, and may leave the metadata file. What was cached of the snapshot in between must not outlast it.
func (v *Version) refuseIfWithdrawn() error {
	s := v.Current()
	if !catalogName.MatchString(v.file.Base()) || s == nil || s.ManifestList == "" {
		return nil
	}
	list, err := v.ref(s.ManifestList)
	if err == nil {
		_, err = list.Stat(v.ctx)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return missing(list).WithDetail("It is the manifest list of %q, which may be of a commit that failed.", v.file.Name()).WithHint(nameTheFile)
	}
	return err
}
