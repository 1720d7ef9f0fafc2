package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The layout of simd.longUnpacker.
const (
	longShuffle  = 0
	longShifts   = 64
	longStarts   = 128
	longMask     = 144
	longLogBytes = 8
	maxLongWidth = 57
)

// eachLongMiniblock is eachMiniblock for those that are too wide for that. deltas(i) gives the i-th four, and is called for each in turn.
func eachLongMiniblock(body func(miniblock operand.Mem, deltas func(i int) reg.VecVirtual)) {
	miniblock, data := operand.Mem{Base: build.Load(build.Param("miniblocks"), build.GP64())}, pointer("data")
	length := build.Load(build.Param("count"), build.GP64())
	tables, done := build.GP64(), build.GP64()
	build.LEAQ(operand.NewDataAddr(operand.Symbol{Name: "·longUnpackers"}, 0), tables)
	build.XORQ(done, done)

	build.Label("loop")
	build.CMPQ(done, length)
	build.JAE(operand.LabelRef("end"))
	width, packed, table := build.GP64(), build.GP64(), build.GP64()
	build.MOVL(miniblock.Offset(miniblockWidth), width.As32())
	build.LEAQ(operand.Mem{Base: width, Disp: -maxWidth - 1}, table)
	build.CMPQ(table, operand.U8(maxLongWidth-maxWidth))
	build.JAE(operand.LabelRef("end"))
	build.SHLQ(operand.U8(longLogBytes), table)
	build.ADDQ(tables, table)
	build.MOVL(miniblock.Offset(miniblockOffset), packed.As32())
	build.ADDQ(data, packed)
	entry, mask, halves := operand.Mem{Base: table}, build.YMM(), [4]operand.Mem{{Base: packed}}
	build.VPBROADCASTQ(entry.Offset(longMask), mask)
	for i := 1; i < len(halves); i++ {
		start := build.GP64()
		build.MOVL(entry.Offset(longStarts+4*i), start.As32())
		halves[i] = operand.Mem{Base: packed, Index: start, Scale: 1}
	}
	body(miniblock, func(i int) reg.VecVirtual {
		lanes, second := build.YMM(), i%2
		build.VMOVDQU(halves[2*second], lanes.AsX())
		build.VINSERTI128(operand.U8(1), halves[2*second+1], lanes, lanes)
		build.VPSHUFB(entry.Offset(longShuffle+32*second), lanes, lanes)
		build.VPSRLVQ(entry.Offset(longShifts+32*second), lanes, lanes)
		if build.VPAND(mask, lanes, lanes); second == 1 {
			build.ADDQ(width, packed)
		}
		return lanes
	})
	endMiniblockLoop(miniblock, done)
}

// chainLong is chainMiniblocks in 64-bit lanes.
func chainLong() {
	declare("chainLongAVX2", "func(miniblocks *int64, count int, data []byte) int")
	start := build.GP64()
	build.MOVQ(operand.Mem{Base: build.Load(build.Param("miniblocks"), build.GP64()), Disp: miniblockStart}, start)
	eachLongMiniblock(func(miniblock operand.Mem, deltas func(int) reg.VecVirtual) {
		sums, other, sum := deltas(0), build.XMM(), build.GP64()
		for i := 1; i < 8; i++ {
			build.VPADDQ(deltas(i), sums, sums)
		}
		build.VEXTRACTI128(operand.U8(1), sums, other)
		build.VPADDQ(other, sums.AsX(), sums.AsX())
		build.VPSRLDQ(operand.U8(8), sums.AsX(), other)
		build.VPADDQ(other, sums.AsX(), sums.AsX())
		build.VMOVQ(sums.AsX(), sum)
		build.ADDQ(sum, start)
		build.MOVQ(miniblock.Offset(miniblockMinDelta), sum)
		build.SHLQ(operand.U8(5), sum)
		build.ADDQ(sum, start)
		build.MOVQ(start, miniblock.Offset(miniblockBytes+miniblockStart))
	})
}

// decodeLong is decodeMiniblocks in 64-bit lanes.
func decodeLong() {
	declare("decodeLongAVX2", "func(dst []int64, miniblocks *int64, count int, data []byte) int")
	dst := operand.Mem{Base: pointer("dst")}
	eachLongMiniblock(func(miniblock operand.Mem, deltas func(int) reg.VecVirtual) {
		start, step := build.YMM(), build.YMM()
		build.VPBROADCASTQ(miniblock.Offset(miniblockStart), start)
		build.VPBROADCASTQ(miniblock.Offset(miniblockMinDelta), step)
		for i := range 8 {
			own, sums, moved := deltas(i), build.YMM(), build.YMM()
			build.VPADDQ(step, own, own)
			build.VPSLLDQ(operand.U8(8), own, moved)
			build.VPADDQ(moved, own, sums)
			build.VPUNPCKHQDQ(sums, sums, moved)
			build.VPERM2I128(operand.U8(0x08), moved, moved, moved)
			build.VPADDQ(moved, sums, sums)
			build.VPSUBQ(own, sums, own)
			build.VPADDQ(start, own, own)
			build.VMOVDQU(own, dst.Offset(32*i))
			if i < 7 {
				build.VPERMQ(operand.U8(0xff), sums, sums)
				build.VPADDQ(sums, start, start)
			}
		}
		build.ADDQ(operand.U32(32*8), dst.Base)
	})
}
