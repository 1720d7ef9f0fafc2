package infer_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/command/infer"
)

func asXZ(t testing.TB, config xz.WriterConfig, text string) string {
	var out strings.Builder
	w, err := config.NewWriter(&out)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := io.WriteString(w, text); errors.Join(err, w.Close()) != nil {
		t.Fatal("cannot compress")
	}
	return out.String()
}

// zstdFrame stores two bytes, and asks for a window of 2^power.
func zstdFrame(power byte, text string) string {
	return "\x28\xb5\x2f\xfd\x00" + string([]byte{(power - 10) << 3}) + "\x11\x00\x00" + text
}

func unpack(t testing.TB, packed string) (string, error) {
	budget := memory.NewBudget(8 << 20)
	var text []byte
	contents, _, err := infer.Decompressed(t.Context(), budget, file("f", packed).Open)
	if err == nil {
		text, err = io.ReadAll(io.LimitReader(contents, 4<<20))
		err = errors.Join(err, contents.Close())
	}
	if budget.Used() != 0 {
		t.Errorf("%d bytes are still reserved", budget.Used())
	}
	return string(text), err
}

func TestWindowsAreCharged(t *testing.T) {
	narrow, wide := xz.WriterConfig{DictCap: 1 << 16}, xz.WriterConfig{DictCap: 8 << 20}
	for _, c := range []struct{ head, narrow, wide string }{
		{zstdFrame(20, "a\n"), zstdFrame(20, "1\n"), zstdFrame(28, "1\n")},
		{asXZ(t, narrow, "a\n"), asXZ(t, narrow, "1\n"), asXZ(t, wide, "1\n")},
	} {
		limited := options{Memory: memory.NewBudget(8 << 20)}
		check(t, limited, "a bigint: 1", file("f", c.head+c.narrow))
		check(t, options{}, "a bigint: 1", file("f", c.head+c.wide))
		for _, packed := range []string{c.wide, c.head + c.wide} {
			if _, err := read(limited, file("f", packed)); !pgerr.Is(err, pgerr.OutOfMemory) || !strings.Contains(err.Error(), "unpacking") {
				t.Errorf("%q gave %v", packed, err)
			}
		}
	}
}

func TestFramingFollowsEveryKindOfPart(t *testing.T) {
	noise := make([]byte, 140_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	text := string(noise) + strings.Repeat("\x00", 300_000) + strings.Repeat("some text,", 3000)
	var frames bytes.Buffer
	w, _ := zstd.NewWriter(&frames, zstd.WithWindowSize(1<<20))
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	const skippable, padding = "\x50\x2a\x4d\x18\x02\x00\x00\x00ab", "\x00\x00\x00\x00"
	for i, packed := range []string{
		skippable + frames.String() + skippable,
		string(w.EncodeAll([]byte(text), nil)),
		asXZ(t, xz.WriterConfig{DictCap: 1 << 17, CheckSum: xz.SHA256}, text) + padding,
		asXZ(t, xz.WriterConfig{DictCap: 1 << 16, NoCheckSum: true, BlockSize: 100_001}, text),
	} {
		if got, err := unpack(t, packed+packed); err != nil || got != text+text {
			t.Errorf("file %d gave %d bytes of %d, and %v", i, len(got), 2*len(text), err)
		}
	}
	for _, packed := range []string{zstdFrame(20, "a\n"), asXZ(t, xz.WriterConfig{DictCap: 1 << 12, BlockSize: 3}, "a\n1\n2\n")} {
		for length := 1; length < len(packed); length++ {
			if got, err := unpack(t, packed+packed[:length]); err == nil {
				t.Errorf("%q, which is cut short, gave %q", packed+packed[:length], got)
			}
		}
	}
}

func FuzzDecompressed(f *testing.F) {
	f.Add(zstdFrame(20, "a\n"))
	f.Add(asXZ(f, xz.WriterConfig{DictCap: 1 << 12, BlockSize: 3}, "a\n1\n2\n"))
	f.Fuzz(func(t *testing.T, packed string) { _, _ = unpack(t, packed) })
}
