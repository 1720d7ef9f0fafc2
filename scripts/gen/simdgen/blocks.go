package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

// readBlocks reads the headers of count miniblocks, a multiple of four. It stops at a block that does not end within data,
// past which a header may be loaded, or whose least delta takes over eight bytes. widths gets the greatest of each lane.
func readBlocks() {
	declare("readBlocksAVX2", "func(miniblocks *int64, count int, data []byte, offset int, widths *[4]uint32) (done, end int, minDeltas uint64)")
	miniblock, data := operand.Mem{Base: build.Load(build.Param("miniblocks"), build.GP64())}, pointer("data")
	count, length := build.Load(build.Param("count"), build.GP64()), build.Load(build.Param("data").Len(), build.GP64())
	offset, done, minDeltas, widest := build.Load(build.Param("offset"), build.GP64()), build.GP64(), build.GP64(), build.XMM()
	build.XORQ(done, done)
	build.XORQ(minDeltas, minDeltas)
	build.VPXOR(widest, widest, widest)
	build.CMPQ(offset, length)
	build.JA(operand.LabelRef("end"))

	build.Label("loop")
	// A varint's length seldom changes from one block to the next, so branches find it sooner than arithmetic would.
	minDelta, at, part := build.GP64(), build.GP64(), build.GP64()
	build.XORQ(minDelta, minDelta)
	for i := range 8 {
		digit := build.GP64()
		build.MOVBLZX(operand.Mem{Base: data, Index: offset, Scale: 1, Disp: i}, part.As32())
		build.LEAQ(operand.Mem{Base: offset, Disp: i + 1 + 4}, at)
		build.MOVL(part.As32(), digit.As32())
		build.ANDL(operand.U8(0x7f), digit.As32())
		build.SHLQ(operand.U8(7*i), digit)
		build.ORQ(digit, minDelta)
		build.TESTB(part.As8(), part.As8())
		build.JNS(operand.LabelRef("widths"))
	}
	build.JMP(operand.LabelRef("end"))

	build.Label("widths")
	build.SHRQ(operand.U8(1), minDelta)
	build.SBBQ(part, part)
	build.XORQ(part, minDelta)
	header, widths := operand.Mem{Base: data, Index: at, Scale: 1, Disp: -4}, build.XMM()
	build.VPMOVZXBD(header, widths)
	next := build.GP64()
	build.MOVQ(at, next)
	for i := range 4 {
		build.MOVBLZX(header.Offset(i), part.As32())
		build.MOVQ(minDelta, miniblock.Offset(i*miniblockBytes+miniblockMinDelta))
		build.MOVL(next.As32(), miniblock.Offset(i*miniblockBytes+miniblockOffset))
		build.MOVL(part.As32(), miniblock.Offset(i*miniblockBytes+miniblockWidth))
		build.LEAQ(operand.Mem{Base: next, Index: part, Scale: 4}, next)
	}
	build.CMPQ(next, length)
	build.JA(operand.LabelRef("end"))
	build.MOVQ(next, offset)
	build.ORQ(minDelta, minDeltas)
	build.VPMAXUD(widths, widest, widest)
	build.ADDQ(operand.U8(4*miniblockBytes), miniblock.Base)
	build.ADDQ(operand.U8(4), done)
	build.CMPQ(done, count)
	build.JB(operand.LabelRef("loop"))

	build.Label("end")
	build.VMOVDQU(widest, operand.Mem{Base: build.Load(build.Param("widths"), build.GP64())})
	build.Store(done, build.Return("done"))
	build.Store(offset, build.Return("end"))
	build.Store(minDeltas, build.Return("minDeltas"))
	build.RET()
}
