package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

// widen takes the offsets sixteen at a time; their number is a positive multiple of sixteen.
func widen(name, element string, size uint8, extend func(...operand.Op)) {
	declare(name, "func(dst []int64, offsets []"+element+", base int64)")
	dst, offsets := pointer("dst"), pointer("offsets")
	length := build.Load(build.Param("offsets").Len(), build.GP64())
	base := broadcast64(build.Load(build.Param("base"), build.GP64()))
	index := build.GP64()
	build.XORQ(index, index)

	build.Label("loop")
	for group := range 4 {
		lanes := build.YMM()
		extend(operand.Mem{Base: offsets, Index: index, Scale: size, Disp: 4 * group * int(size)}, lanes)
		build.VPADDQ(base, lanes, lanes)
		build.VMOVDQU(lanes, operand.Mem{Base: dst, Index: index, Scale: 8, Disp: 32 * group})
	}
	build.ADDQ(operand.U8(16), index)
	build.CMPQ(index, length)
	build.JB(operand.LabelRef("loop"))

	build.VZEROUPPER()
	build.RET()
}
