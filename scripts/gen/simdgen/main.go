// Command simdgen writes the AVX2 kernels of internal/base/simd. Run it with go generate ./internal/base/simd.
//
// It is a module of its own, so that building Winnow does not need avo.
package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func main() {
	build.ConstraintExpr("!purego")
	selectInt64()
	selectUint8()
	selectUint16()
	selectUint32()
	findPair()
	widen("widenUint8AVX2", "uint8", 1, build.VPMOVZXBQ)
	widen("widenUint16AVX2", "uint16", 2, build.VPMOVZXWQ)
	widen("widenUint32AVX2", "uint32", 4, build.VPMOVZXDQ)
	readBlocks()
	chainMiniblocks()
	decodeMiniblocks()
	decodeLowHalves()
	chainLong()
	decodeLong()
	for _, size := range []int{4, 8} {
		extent(size)
		for _, to := range []int{1, 2, 4} {
			reduce(size, to)
		}
	}
	lookUp(1)
	lookUp(2)
	presence()
	snappy()
	build.Generate()
}

func declare(name, signature string) {
	build.TEXT(name, build.NOSPLIT, signature)
	build.Pragma("noescape")
}

// pointer loads the base address of a slice parameter.
func pointer(name string) reg.Register { return build.Load(build.Param(name).Base(), build.GP64()) }

func broadcast32(value reg.Register) reg.VecVirtual {
	lanes := build.YMM()
	build.VMOVD(value, lanes.AsX())
	build.VPBROADCASTD(lanes.AsX(), lanes)
	return lanes
}

func broadcast64(value reg.Register) reg.VecVirtual {
	lanes := build.YMM()
	build.VMOVQ(value, lanes.AsX())
	build.VPBROADCASTQ(lanes.AsX(), lanes)
	return lanes
}

func constant32(value uint32) reg.VecVirtual {
	scalar := build.GP32()
	build.MOVL(operand.U32(value), scalar)
	return broadcast32(scalar)
}
