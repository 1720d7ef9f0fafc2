package bucket

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/objstore/s3"
	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// A marker under the prefix and a deed in the data directory prove that they belong together:
//
//	the store's id   keeps out other directories, and backups, which get an id of their own
//	the deed's inode keeps out copies of the directory
//	a random token   keeps out older states of it, such as snapshots of its disk. The owner changes it at each start, and
//	                 before it writes or removes objects, when that is renewalInterval ago. That also stops one that was deposed
//
// The deed gets each token before the marker does, so a crash between the two leaves a pair that is accepted.
// A snapshot that has the last token looks just like the directory after a crash, so a start after either is in doubt.
const (
	// MarkerKey is the key of the marker.
	MarkerKey = "winnow.owner"
	// DeedFile is the key of the deed in a data directory.
	DeedFile = "winnow.deed"

	claimFormat     = 1
	renewalInterval = 10 * time.Second
	// deedBytes is one sector, which is written whole or not at all.
	deedBytes = 512
	// numbersPerRun is the step by which each start passes all the numbers that earlier runs may have put in names.
	numbersPerRun = 1_000_000_000
)

type marker struct {
	Format int    `json:"format"`
	Owner  string `json:"owner"`
	Token  string `json:"token"`
	// FirstNumber is that of the last start.
	FirstNumber int64 `json:"first_number"`
}

type deed struct {
	Format int `json:"format"`
	// Tokens are the marker's, and the one that it may have been given since.
	Tokens [2]string `json:"tokens"`
	Inode  uint64    `json:"inode"`
	// StoppedAt stands for the host and the path at which the server has stopped cleanly, and is empty while one runs. It
	// serves file systems whose inodes change from one mount to the next.
	StoppedAt string `json:"stopped_at"`
	// InDoubt says that the place may hold objects that are newer than the directory.
	InDoubt bool `json:"in_doubt"`
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// claim is a data directory's hold on a place.
type claim struct {
	store s3.Store
	owner Owner
	file  objstore.Mutable

	// renewing guards the rest.
	renewing  chan struct{}
	marker    marker
	deed      deed
	renewedAt time.Time
}

func readMarker(ctx context.Context, store s3.Store) (found marker, tag string, _ error) {
	data, tag, err := store.ReadNote(ctx, MarkerKey)
	if err == nil && (json.Unmarshal(data, &found) != nil || found.Format != claimFormat) {
		err = fmt.Errorf("%s is damaged, or was written by a later version of Winnow", store.Name(MarkerKey))
	}
	return found, tag, err
}

// readOwnMarker refuses a place that has no marker, or that of another store.
func readOwnMarker(ctx context.Context, store s3.Store, owner Owner) (marker, string, error) {
	found, tag, err := readMarker(ctx, store)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = fmt.Errorf("%s has no %s, so it may not be the store of %s: check AWS_ENDPOINT_URL. If only that object was lost, start once with --adopt-store (%w)",
			store, MarkerKey, owner.Dir.Name(""), err)
	case err == nil && found.Owner != digest(owner.ID):
		err = fmt.Errorf("%s is in use by another data directory than %s: choose a prefix of its own", store, owner.Dir.Name(""))
	}
	return found, tag, err
}

func (c *claim) whereabouts() string {
	host, _ := os.Hostname() // without one the path must do
	return digest(host + "\x00" + c.owner.Dir.Name(""))
}

// takeClaim makes a place the owner's, or says why it cannot be.
func takeClaim(ctx context.Context, store s3.Store, owner Owner) (c *claim, err error) {
	c = &claim{store: store, owner: owner, renewing: make(chan struct{}, 1)}
	if data, err := owner.Dir.At(DeedFile).ReadAll(ctx); err == nil && json.Unmarshal(data, &c.deed) != nil {
		c.deed = deed{}
	}
	found, tag, err := readOwnMarker(ctx, store, owner)
	isVacant, mayForce := errors.Is(err, fs.ErrNotExist), owner.Adopt && !owner.IsNew
	inDoubt := c.deed.InDoubt || !isVacant && (owner.IsNew || c.deed.StoppedAt == "")
	switch {
	case isVacant && owner.IsNew:
		err = requireAlone(ctx, store)
	case isVacant && mayForce:
		inDoubt, err = true, nil
	case err == nil:
		if err = c.requireHeld(found); err != nil && mayForce {
			inDoubt, err = true, nil
		}
	}
	if err != nil {
		return nil, err
	}
	if c.file, err = owner.Dir.OpenMutable(DeedFile); err != nil {
		return nil, err
	}
	c.marker = marker{claimFormat, digest(owner.ID), found.Token, (max(found.FirstNumber, owner.LastNumber)/numbersPerRun + 1) * numbersPerRun}
	c.deed = deed{Format: claimFormat, InDoubt: inDoubt}
	if c.deed.Inode, err = owner.Dir.Inode(DeedFile); err == nil {
		err = owner.Dir.Sync(ctx, DeedFile)
	}
	if err == nil {
		err = c.replaceMarker(ctx, tag)
	}
	// Of two that take nested places at once, at least one now sees the other.
	if err == nil && isVacant && owner.IsNew {
		if err = requireAlone(ctx, store); err != nil {
			err = errors.Join(err, store.Remove(ctx, MarkerKey))
		}
	}
	if err != nil {
		return nil, errors.Join(err, c.file.Close())
	}
	return c, nil
}

func (c *claim) knows(token string) bool {
	return token != "" && (token == c.deed.Tokens[0] || token == c.deed.Tokens[1])
}

func (c *claim) requireHeld(found marker) error {
	inode, _ := c.owner.Dir.Inode(DeedFile) // a deed that is missing knows no token
	var reason string
	switch {
	case c.deed.Format != claimFormat:
		reason = "lacks a sound " + DeedFile
	case !c.knows(found.Token):
		reason = "is an older copy of the one that has used it since"
	case inode != c.deed.Inode && c.deed.StoppedAt != c.whereabouts():
		reason = "is a copy of the one that it belongs to"
	default:
		return nil
	}
	if c.owner.IsNew {
		return fmt.Errorf("%s is in use by a copy of the data directory %s: choose a prefix of its own", c.store, c.owner.Dir.Name(""))
	}
	return fmt.Errorf("%s is in use: the data directory %s %s. If no other will ever be served again, start once with --adopt-store", c.store, c.owner.Dir.Name(""), reason)
}

// requireAlone refuses a place that holds anything but a marker, or lies within another that has one.
func requireAlone(ctx context.Context, store s3.Store) error {
	var other string
	if err := store.Each(ctx, "", func(found objstore.Entry) bool {
		if found.Key != MarkerKey {
			other = found.Name()
		}
		return other == ""
	}); err != nil {
		return err
	}
	if other != "" {
		return fmt.Errorf("%s is in use, since it holds %q: choose an empty prefix", store, other)
	}
	for outer := store; outer.Prefix != ""; {
		outer.Prefix = strings.TrimPrefix(path.Dir("/"+outer.Prefix), "/")
		switch _, err := outer.StatFile(ctx, MarkerKey); {
		case err == nil:
			return fmt.Errorf("%s lies within %s, which is in use by another data directory: choose a prefix beside it", store, outer)
		case !errors.Is(err, fs.ErrNotExist) && !pgerr.Is(err, pgerr.InsufficientPrivilege): // an owner above leaves alone what lies under a marker
			return err
		}
	}
	return nil
}

func (c *claim) writeDeed() error {
	data, err := json.Marshal(c.deed)
	if err == nil {
		_, err = c.file.WriteAt(append(data, bytes.Repeat([]byte(" "), deedBytes-len(data))...), 0)
	}
	if err == nil {
		err = c.file.Sync()
	}
	return err
}

// replaceMarker gives the marker with a tag a new token.
func (c *claim) replaceMarker(ctx context.Context, tag string) error {
	next := c.marker
	// The write of a token that the marker has not got may still be on its way, so this run tries the same one again.
	if next.Token = c.deed.Tokens[1]; next.Token == "" || next.Token == c.marker.Token {
		next.Token = rand.Text()
	}
	c.deed.Tokens = [2]string{c.marker.Token, next.Token}
	data, err := json.Marshal(next)
	if err == nil {
		err = c.writeDeed()
	}
	if err == nil {
		err = c.store.WriteNote(ctx, MarkerKey, append(data, '\n'), tag)
	}
	if errors.Is(err, s3.ErrConflict) {
		var now marker
		if now, _, err = readMarker(ctx, c.store); err == nil && now != next {
			err = c.deposed()
		}
	}
	if err == nil {
		c.marker, c.renewedAt = next, time.Now()
	}
	return err
}

func (c *claim) deposed() error {
	return pgerr.New(pgerr.ObjectInUse, "%s is in use by another data directory, or has lost its %s, so this server may not change it", c.store, MarkerKey)
}

// confirm returns nil if the owner may change objects now.
func (c *claim) confirm(ctx context.Context) error {
	select {
	case c.renewing <- struct{}{}:
		defer func() { <-c.renewing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if time.Since(c.renewedAt) < renewalInterval {
		return nil
	}
	found, tag, err := readMarker(ctx, c.store)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !c.knows(found.Token) {
		return c.deposed()
	}
	if err != nil {
		return err
	}
	c.marker.Token = found.Token
	return c.replaceMarker(ctx, tag)
}

func (c *claim) dispelDoubt() error {
	c.renewing <- struct{}{}
	defer func() { <-c.renewing }()
	c.deed.InDoubt = false
	return c.writeDeed()
}

func (c *claim) close() error {
	c.deed.StoppedAt = c.whereabouts()
	return errors.Join(c.writeDeed(), c.file.Close())
}
