package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// selectBlock is how many values a select kernel tests at once.
const selectBlock = 32

// joinMasks returns the masks of consecutive registers of values, each with the given number of bits, as one.
func joinMasks(bits int, maskOf func(register int) reg.GPVirtual) reg.GPVirtual {
	joined := maskOf(0)
	for register := 1; register < selectBlock/bits; register++ {
		mask := maskOf(register)
		build.SHLL(operand.U8(register*bits), mask.As32())
		build.ORL(mask.As32(), joined.As32())
	}
	return joined
}

func selectInt64() {
	declare("selectInt64AVX2", "func(dst []uint32, values []int64, low, high int64, first, flip uint32) int")
	low := broadcast64(build.Load(build.Param("low"), build.GP64()))
	high := broadcast64(build.Load(build.Param("high"), build.GP64()))
	selectLoop(8, func(values operand.Mem) reg.GPVirtual {
		rejected := joinMasks(4, func(register int) reg.GPVirtual {
			lanes, below, mask := build.YMM(), build.YMM(), build.GP64()
			build.VMOVDQU(values.Offset(32*register), lanes)
			build.VPCMPGTQ(lanes, low, below)
			build.VPCMPGTQ(high, lanes, lanes)
			build.VPOR(below, lanes, lanes)
			build.VMOVMSKPD(lanes, mask.As32())
			return mask
		})
		build.NOTL(rejected.As32())
		return rejected
	})
}

// unsigned is the instructions for lanes of one width.
type unsigned struct {
	element                     string
	broadcast, max, min, equals func(...operand.Op)
}

// declare starts a select kernel, and returns a function that sets each lane that lies in its range.
func (u unsigned) declare(name string) (within func(values operand.Mem) reg.VecVirtual) {
	declare(name, "func(dst []uint32, values []"+u.element+", low, high, first, flip uint32) int")
	bound := func(name string) reg.VecVirtual {
		lanes := build.YMM()
		build.VMOVD(build.Load(build.Param(name), build.GP32()), lanes.AsX())
		u.broadcast(lanes.AsX(), lanes)
		return lanes
	}
	low, high := bound("low"), bound("high")
	return func(values operand.Mem) reg.VecVirtual {
		lanes, clamped := build.YMM(), build.YMM()
		build.VMOVDQU(values, lanes)
		u.max(low, lanes, clamped)
		u.min(high, clamped, clamped)
		u.equals(clamped, lanes, lanes)
		return lanes
	}
}

func selectUint8() {
	within := unsigned{"uint8", build.VPBROADCASTB, build.VPMAXUB, build.VPMINUB, build.VPCMPEQB}.declare("selectUint8AVX2")
	selectLoop(1, func(values operand.Mem) reg.GPVirtual {
		mask := build.GP64()
		build.VPMOVMSKB(within(values), mask.As32())
		return mask
	})
}

func selectUint16() {
	within := unsigned{"uint16", build.VPBROADCASTW, build.VPMAXUW, build.VPMINUW, build.VPCMPEQW}.declare("selectUint16AVX2")
	selectLoop(2, func(values operand.Mem) reg.GPVirtual {
		lanes, mask := within(values), build.GP64()
		build.VPACKSSWB(within(values.Offset(32)), lanes, lanes)
		build.VPERMQ(operand.U8(0b11_01_10_00), lanes, lanes) // packing works within each half of a register
		build.VPMOVMSKB(lanes, mask.As32())
		return mask
	})
}

func selectUint32() {
	within := unsigned{"uint32", build.VPBROADCASTD, build.VPMAXUD, build.VPMINUD, build.VPCMPEQD}.declare("selectUint32AVX2")
	selectLoop(4, func(values operand.Mem) reg.GPVirtual {
		return joinMasks(8, func(register int) reg.GPVirtual {
			mask := build.GP64()
			build.VMOVMSKPS(within(values.Offset(32*register)), mask.As32())
			return mask
		})
	})
}

// selectLoop takes the values a block at a time; their number is a positive multiple of that.
// accepted gives one bit for each, flip may invert them, and a table turns those set into row numbers, eight bits at a time.
func selectLoop(size uint8, accepted func(values operand.Mem) reg.GPVirtual) {
	dst, values := pointer("dst"), pointer("values")
	length := build.Load(build.Param("values").Len(), build.GP64())
	first := broadcast32(build.Load(build.Param("first"), build.GP32()))
	flip := build.Load(build.Param("flip"), build.GP32())
	eight, block := constant32(8), constant32(selectBlock)
	table, index, count := build.GP64(), build.GP64(), build.GP64()
	build.LEAQ(operand.NewDataAddr(operand.Symbol{Name: "·setBits"}, 0), table)
	build.XORQ(index, index)
	build.XORQ(count, count)

	build.Label("loop")
	mask, base := accepted(operand.Mem{Base: values, Index: index, Scale: size}), build.YMM()
	build.XORL(flip, mask.As32())
	build.JZ(operand.LabelRef("next"))
	build.VMOVDQU(first, base)
	for range selectBlock / 8 {
		bits, rows := build.GP64(), build.YMM()
		build.MOVBLZX(mask.As8(), bits.As32())
		build.VPMOVZXBD(operand.Mem{Base: table, Index: bits, Scale: 8}, rows)
		build.VPADDD(base, rows, rows)
		build.VMOVDQU(rows, operand.Mem{Base: dst, Index: count, Scale: 4})
		build.POPCNTL(bits.As32(), bits.As32())
		build.ADDQ(bits, count)
		build.VPADDD(eight, base, base)
		build.SHRL(operand.U8(8), mask.As32())
	}
	build.Label("next")
	build.VPADDD(block, first, first)
	build.ADDQ(operand.U8(selectBlock), index)
	build.CMPQ(index, length)
	build.JB(operand.LabelRef("loop"))

	build.VZEROUPPER()
	build.Store(count, build.ReturnIndex(0))
	build.RET()
}
