package function

import (
	"encoding/binary"
	"math/big"
	"net/netip"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	Define("host(inet) text", ofNetwork(func(n types.Network) []byte { return n.AppendAddress(nil) }))
	Define("text(inet) text", ofNetwork(func(n types.Network) string { return types.Format(nil, types.Of(types.CIDROID), n.Value()) }))
	Define("abbrev(inet) text", ofNetwork(func(n types.Network) string { return types.Format(nil, types.Of(types.InetOID), n.Value()) }))
	Define("abbrev(cidr) text", ofNetwork(abbreviateNetwork))
	Define("family(inet) int4", ofNetwork(func(n types.Network) int64 { return 4 + 2*types.BoolInt(n.Addr().Is6()) }))
	Define("masklen(inet) int4", ofNetwork(func(n types.Network) int64 { return int64(n.Bits()) }))
	Define("network(inet) cidr", ofNetwork(func(n types.Network) types.Value { return types.Network{Prefix: n.Masked()}.Value() }))
	Define("broadcast(inet) inet", ofNetwork(func(n types.Network) types.Value { return types.NetworkOf(n.Last(), n.Bits()).Value() }))
	Define("hostmask(inet) inet", ofNetwork(func(n types.Network) types.Value { return types.Host(hostMask(n)).Value() }))
	Define("netmask(inet) inet", ofNetwork(func(n types.Network) types.Value { return types.Host(inverted(hostMask(n))).Value() }))
	Define("~(inet) inet", ofNetwork(func(n types.Network) types.Value { return types.NetworkOf(inverted(n.Addr()), n.Bits()).Value() }))
	DefineFor("inet cidr", "set_masklen($, int4) $", Lift2(setMaskLength))

	within := func(a, b types.Network) bool { return a.Bits() >= b.Bits() && b.Contains(a.Addr()) }
	strictlyWithin := func(a, b types.Network) bool { return a.Bits() > b.Bits() && b.Contains(a.Addr()) }
	for _, op := range []struct {
		forward, backward string
		test              func(a, b types.Network) bool
		longerBy          int
	}{{"<<=", ">>=", within, 0}, {"<<", ">>", strictlyWithin, 1}} {
		members := func(_ types.Type, set types.Value) (types.Range, bool) {
			return subnetsOf(types.UnpackNetwork(set.Bytes), op.longerBy)
		}
		Define(op.forward+"(inet, inet) bool", ofNetworks(op.test).Enclosing(1, members))
		Define(op.backward+"(inet, inet) bool", ofNetworks(func(a, b types.Network) bool { return op.test(b, a) }).Enclosing(0, members))
	}
	Define("&&(inet, inet) bool", ofNetworks(func(a, b types.Network) bool { return within(a, b) || within(b, a) }))
	Define("inet_same_family(inet, inet) bool", ofNetworks(func(a, b types.Network) bool { return a.Addr().Is6() == b.Addr().Is6() }))

	Define("inet_merge(inet, inet) cidr", inOneFamily("merge", func(a, b types.Network) (types.Value, error) {
		merged := types.NetworkOf(a.Addr(), min(a.Bits(), b.Bits()))
		for !merged.Contains(b.Addr()) {
			merged = types.NetworkOf(a.Addr(), merged.Bits()-1)
		}
		return types.Network{Prefix: merged.Masked()}.Value(), nil
	}))
	for symbol, op := range map[string]struct {
		verb    string
		combine func(z, x, y *big.Int) *big.Int
	}{"&": {"AND", (*big.Int).And}, "|": {"OR", (*big.Int).Or}} {
		Define(symbol+"(inet, inet) inet", inOneFamily(op.verb, func(a, b types.Network) (types.Value, error) {
			return withAddress(types.NetworkOf(a.Addr(), max(a.Bits(), b.Bits())), op.combine(new(big.Int), addressNumber(a), addressNumber(b)))
		}))
	}
	Define("-(inet, inet) int8", inOneFamily("subtract", func(a, b types.Network) (types.Value, error) {
		if difference := new(big.Int).Sub(addressNumber(a), addressNumber(b)); difference.IsInt64() {
			return types.IntValue(difference.Int64()), nil
		}
		return types.Null, errAddressRange
	}))
	Define("+(inet, int8) inet", Checked2(func(packed []byte, by int64) (types.Value, error) { return offsetAddress(packed, big.NewInt(by)) }))
	Define("+(int8, inet) inet", Checked2(func(by int64, packed []byte) (types.Value, error) { return offsetAddress(packed, big.NewInt(by)) }))
	Define("-(inet, int8) inet", Checked2(func(packed []byte, by int64) (types.Value, error) {
		return offsetAddress(packed, new(big.Int).Neg(big.NewInt(by)))
	}))
}

func ofNetwork[R datum](f func(types.Network) R) Function {
	return Pure1(func(packed []byte) R { return f(types.UnpackNetwork(packed)) })
}

func ofNetworks(test func(a, b types.Network) bool) Function {
	return Pure2(func(a, b []byte) bool { return test(types.UnpackNetwork(a), types.UnpackNetwork(b)) })
}

func inOneFamily(verb string, f func(a, b types.Network) (types.Value, error)) Function {
	return Checked2(func(x, y []byte) (types.Value, error) {
		a, b := types.UnpackNetwork(x), types.UnpackNetwork(y)
		if a.Addr().Is6() != b.Addr().Is6() {
			return types.Null, invalidParameter("cannot %s addresses from different families", verb)
		}
		return f(a, b)
	})
}

// subnetsOf returns the values that lie within a network, and whose masks are at least so much longer.
// They are neighbours in the order of the type.
func subnetsOf(n types.Network, longerBy int) (types.Range, bool) {
	first := types.NetworkOf(n.Masked().Addr(), n.Bits()+longerBy)
	if !first.IsValid() {
		return types.Range{}, false
	}
	return types.Range{Lower: types.Bound{Value: first.Value(), Included: true}, Upper: types.Bound{Value: types.Host(n.Last()).Value(), Included: true}}, true
}

func hostMask(n types.Network) netip.Addr {
	return types.NetworkOf(types.NetworkOf(n.Addr(), 0).Masked().Addr(), n.Bits()).Last()
}

func inverted(address netip.Addr) netip.Addr {
	octets := address.AsSlice()
	for i := range octets {
		octets[i] = ^octets[i]
	}
	address, _ = netip.AddrFromSlice(octets)
	return address
}

func setMaskLength(c *Call, packed []byte, length int64) (types.Value, error) {
	n := types.Host(types.UnpackNetwork(packed).Addr())
	if length < -1 || length > int64(n.Bits()) {
		return types.Null, invalidParameter("invalid mask length: %d", length)
	}
	if length >= 0 {
		n = types.NetworkOf(n.Addr(), int(length))
	}
	if c.Out.Type.Base == types.CIDROID {
		n.Prefix = n.Masked()
	}
	return n.Value(), nil
}

var errAddressRange = pgerr.New(pgerr.NumericValueOutOfRange, "result is out of range")

func addressNumber(n types.Network) *big.Int { return new(big.Int).SetBytes(n.Addr().AsSlice()) }

func withAddress(n types.Network, number *big.Int) (types.Value, error) {
	if number.Sign() < 0 || number.BitLen() > n.Addr().BitLen() {
		return types.Null, errAddressRange
	}
	address, _ := netip.AddrFromSlice(number.FillBytes(n.Addr().AsSlice()))
	return types.NetworkOf(address, n.Bits()).Value(), nil
}

func offsetAddress(packed []byte, by *big.Int) (types.Value, error) {
	n := types.UnpackNetwork(packed)
	return withAddress(n, by.Add(by, addressNumber(n)))
}

// abbreviateNetwork leaves out the parts of the address that lie past the mask.
func abbreviateNetwork(n types.Network) string {
	text, mask := string(n.AppendAddress(nil)), "/"+strconv.Itoa(n.Bits())
	switch words := max((n.Bits()+15)/16, 2); {
	case n.Addr().Is4():
		return strings.Join(strings.Split(text, ".")[:max((n.Bits()+7)/8, 1)], ".") + mask
	case n.Addr().Is4In6():
		return strings.Join(strings.Split(text, ".")[:max((n.Bits()-96+7)/8, 1)], ".") + mask
	case n.Bits() == 0 || strings.Contains(text, "."):
		return text + mask
	default:
		return abbreviateWords(n.Addr().As16(), words) + mask
	}
}

// abbreviateWords spells the first words of an IPv6 address, with :: for the first of the longest runs of zeros among them.
func abbreviateWords(address [16]byte, count int) string {
	words, runStart, runLength := make([]string, count), 0, 0
	for i, zeros := 0, 0; i < count; i++ {
		words[i] = strconv.FormatUint(uint64(binary.BigEndian.Uint16(address[2*i:])), 16)
		if zeros = (zeros + 1) * int(types.BoolInt(words[i] == "0")); zeros > runLength {
			runStart, runLength = i+1-zeros, zeros
		}
	}
	if runLength == 0 {
		return strings.Join(words, ":")
	}
	return strings.Join(words[:runStart], ":") + "::" + strings.Join(words[runStart+runLength:], ":")
}
