package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func selectInt64() {
	declare("selectInt64AVX2", "func(dst []uint32, values []int64, low, high int64, first uint32) int")
	low := broadcast64(build.Load(build.Param("low"), build.GP64()))
	high := broadcast64(build.Load(build.Param("high"), build.GP64()))
	selectLoop(8, func(values operand.Mem) reg.GPVirtual {
		masks := [2]reg.GPVirtual{build.GP64(), build.GP64()}
		for half, mask := range masks {
			lanes, below := build.YMM(), build.YMM()
			build.VMOVDQU(values.Offset(32*half), lanes)
			build.VPCMPGTQ(lanes, low, below)
			build.VPCMPGTQ(high, lanes, lanes)
			build.VPOR(below, lanes, lanes)
			build.VMOVMSKPD(lanes, mask.As32())
		}
		build.SHLL(operand.U8(4), masks[1].As32())
		build.ORL(masks[1].As32(), masks[0].As32())
		build.XORL(operand.U32(0xff), masks[0].As32())
		return masks[0]
	})
}

func selectCodes(name, element string, size uint8, widen func(...operand.Op)) {
	declare(name, "func(dst []uint32, values []"+element+", low, high, first uint32) int")
	low := broadcast32(build.Load(build.Param("low"), build.GP32()))
	high := broadcast32(build.Load(build.Param("high"), build.GP32()))
	selectLoop(size, func(values operand.Mem) reg.GPVirtual {
		lanes, clamped, mask := build.YMM(), build.YMM(), build.GP64()
		widen(values, lanes)
		build.VPMAXUD(low, lanes, clamped)
		build.VPMINUD(high, clamped, clamped)
		build.VPCMPEQD(clamped, lanes, lanes)
		build.VMOVMSKPS(lanes, mask.As32())
		return mask
	})
}

// selectLoop takes the values eight at a time; their number is a positive multiple of eight.
// accepted gives one bit for each of the eight, and a table turns those set into row numbers.
func selectLoop(size uint8, accepted func(values operand.Mem) reg.GPVirtual) {
	dst, values := pointer("dst"), pointer("values")
	length := build.Load(build.Param("values").Len(), build.GP64())
	first := broadcast32(build.Load(build.Param("first"), build.GP32()))
	eight := constant32(8)
	table, index, count := build.GP64(), build.GP64(), build.GP64()
	build.LEAQ(operand.NewDataAddr(operand.Symbol{Name: "·setBits"}, 0), table)
	build.XORQ(index, index)
	build.XORQ(count, count)

	build.Label("loop")
	mask, rows := accepted(operand.Mem{Base: values, Index: index, Scale: size}), build.YMM()
	build.VPMOVZXBD(operand.Mem{Base: table, Index: mask, Scale: 8}, rows)
	build.VPADDD(first, rows, rows)
	build.VMOVDQU(rows, operand.Mem{Base: dst, Index: count, Scale: 4})
	build.POPCNTL(mask.As32(), mask.As32())
	build.ADDQ(mask, count)
	build.VPADDD(eight, first, first)
	build.ADDQ(operand.U8(8), index)
	build.CMPQ(index, length)
	build.JB(operand.LabelRef("loop"))

	build.VZEROUPPER()
	build.Store(count, build.ReturnIndex(0))
	build.RET()
}
