package types

import (
	"encoding/hex"
	"net/netip"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// An inet or a cidr is held so that the order of its bytes is that of the type:
//
//	bytes of an address (4 or 16) | the address without its host's bits | length of the mask | the address

// Network is an unpacked inet or cidr: an address, whose bits past the mask may be set, and the length of that mask.
type Network struct{ netip.Prefix }

// IsNetwork reports whether the type is inet or cidr.
func (t Type) IsNetwork() bool { return t.Base == InetOID || t.Base == CIDROID }

// NetworkOf returns an address under a mask.
func NetworkOf(address netip.Addr, bits int) Network { return Network{netip.PrefixFrom(address, bits)} }

// Host returns an address under the longest mask.
func Host(address netip.Addr) Network { return NetworkOf(address, address.BitLen()) }

// UnpackNetwork reads an inet or a cidr.
func UnpackNetwork[S Text8](packed S) Network {
	var address [16]byte
	if len(packed) == 0 || len(packed) != 2+2*int(packed[0]) {
		return Host(netip.IPv4Unspecified())
	}
	size := int(packed[0])
	copy(address[:], packed[2+size:])
	unpacked, _ := netip.AddrFromSlice(address[:size])
	return NetworkOf(unpacked, int(packed[1+size]))
}

// Value packs the network.
func (n Network) Value() Value {
	packed, _ := n.Masked().Addr().AppendBinary(append(make([]byte, 0, 34), byte(n.Addr().BitLen()/8))) // an address always encodes
	packed, _ = n.Addr().AppendBinary(append(packed, byte(n.Bits())))
	return BytesValue(string(packed))
}

// IsHost reports whether the mask covers the whole address.
func (n Network) IsHost() bool { return n.Bits() == n.Addr().BitLen() }

// Last returns the address with all the bits past the mask set.
func (n Network) Last() netip.Addr {
	address := n.Addr().AsSlice()
	for i := range address {
		address[i] |= 0xff >> min(max(n.Bits()-8*i, 0), 8)
	}
	last, _ := netip.AddrFromSlice(address)
	return last
}

// AppendAddress appends the address alone. One that has IPv4 within IPv6 ends in the former's dots.
func (n Network) AppendAddress(dst []byte) []byte {
	if b := n.Addr().As16(); n.Addr().Is6() && [12]byte(b[:]) == [12]byte{} && b[12]|b[13] != 0 {
		return netip.AddrFrom4([4]byte(b[12:])).AppendTo(append(dst, "::"...))
	}
	return n.Addr().AppendTo(dst)
}

func (n Network) appendText(dst []byte, alwaysMask bool) []byte {
	if dst = n.AppendAddress(dst); alwaysMask || !n.IsHost() {
		dst = strconv.AppendInt(append(dst, '/'), int64(n.Bits()), 10)
	}
	return dst
}

// The families of the binary form.
const wireIPv4, wireIPv6 = 2, 3

func (n Network) appendBinary(dst []byte, isCIDR bool) []byte {
	address := n.Addr().AsSlice()
	return append(append(dst, byte(wireIPv4+BoolInt(n.Addr().Is6())), byte(n.Bits()), byte(BoolInt(isCIDR)), byte(len(address))), address...)
}

func parseNetworkBinary(t Type, data []byte) (Value, error) {
	if len(data) < 4 {
		return Null, errShortBinary
	}
	if err := checkLength(data[4:], int(data[3])); err != nil {
		return Null, err
	}
	address, _ := netip.AddrFromSlice(data[4:])
	n := NetworkOf(address, int(data[1]))
	if !n.IsValid() || address.Is6() != (data[0] == wireIPv6) || data[0] != wireIPv4 && data[0] != wireIPv6 || t.Base == CIDROID && n.Masked() != n.Prefix {
		return Null, pgerr.New(pgerr.InvalidBinaryRepresentation, `invalid external "%s" value`, t.Plain())
	}
	return n.Value(), nil
}

func parseNetwork(t Type, text string) (Value, error) {
	written, mask, hasMask := strings.Cut(text, "/")
	length, err := strconv.ParseUint(mask, 10, 8)
	if hasMask && err != nil {
		return Null, invalidText(t, text)
	}
	var n Network
	if strings.Contains(written, ":") {
		if address, _ := netip.ParseAddr(written); address.Zone() == "" && (len(mask) < 2 || mask[0] != '0') {
			n = Host(address)
		}
	} else if octets, count := parseOctets(written, t.Base == CIDROID); count > 0 {
		switch {
		case t.Base == CIDROID:
			n = NetworkOf(netip.AddrFrom4(octets), classfulMask(octets[0], count))
		case count == 4 || hasMask && int(length)/8 <= count:
			n = Host(netip.AddrFrom4(octets))
		}
	}
	if hasMask {
		n = NetworkOf(n.Addr(), int(length))
	}
	switch {
	case !n.IsValid():
		return Null, invalidText(t, text)
	case t.Base == CIDROID && n.Masked() != n.Prefix:
		return Null, pgerr.New(pgerr.InvalidTextRepresentation, `invalid cidr value: "%s"`, text).WithDetail("Value has bits set to right of mask.")
	}
	return n.Value(), nil
}

// parseOctets reads one to four numbers with dots between them, or for a cidr hexadecimal digits. It counts none for other text.
func parseOctets(text string, isCIDR bool) (octets [4]byte, count int) {
	if digits, isHex := strings.CutPrefix(strings.ToLower(text), "0x"); isHex && isCIDR && len(digits) <= 2*len(octets) {
		count, err := hex.Decode(octets[:], []byte(digits+"0"[:len(digits)%2]))
		return octets, count * int(BoolInt(err == nil))
	}
	if !isCIDR {
		text = strings.TrimSuffix(text, ".")
	}
	for part := range strings.SplitSeq(text, ".") {
		octet, err := strconv.ParseUint(part, 10, 8)
		if err != nil || count == len(octets) {
			return octets, 0
		}
		octets[count] = byte(octet)
		count++
	}
	return octets, count
}

// classfulMask returns the mask of a cidr that is given without one: that of its class, or as long as what was written.
func classfulMask(first byte, written int) int {
	switch {
	case first >= 240:
		return 32
	case first == 224 && written == 1:
		return 4
	case first >= 224 || first < 128:
		return 8 * written
	case first >= 192:
		return max(24, 8*written)
	}
	return max(16, 8*written)
}
