package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The layouts of simd.Miniblock and simd.unpacker.
const (
	miniblockStart    = 0
	miniblockMinDelta = 8
	miniblockOffset   = 16
	miniblockWidth    = 20
	miniblockBytes    = 24

	unpackerShuffle  = 0
	unpackerShifts   = 32
	unpackerMask     = 64
	unpackerLogBytes = 7
	maxWidth         = 26
)

// unpacker yields the packed deltas of one miniblock, eight at a time in 32-bit lanes.
type unpacker struct {
	packed, width, half reg.GPVirtual
	// done counts the miniblocks before this one, out of count, and data is where their offsets count from.
	done, count, data     reg.Register
	shuffle, shifts, mask reg.VecVirtual
}

func (u unpacker) next() reg.VecVirtual {
	lanes := build.YMM()
	build.VMOVDQU(operand.Mem{Base: u.packed}, lanes.AsX())
	build.VINSERTI128(operand.U8(1), operand.Mem{Base: u.packed, Index: u.half, Scale: 1}, lanes, lanes)
	build.VPSHUFB(u.shuffle, lanes, lanes)
	build.VPSRLVD(u.shifts, lanes, lanes)
	build.VPAND(u.mask, lanes, lanes)
	build.ADDQ(u.width, u.packed)
	return lanes
}

// eachMiniblock runs body on miniblocks, given by the address of the first field, until one is too wide, and returns how many it ran on.
// Those without packed deltas go straight to the label "even", if body has one.
func eachMiniblock(hasEven bool, body func(miniblock operand.Mem, deltas unpacker)) {
	miniblock, data := operand.Mem{Base: build.Load(build.Param("miniblocks"), build.GP64())}, pointer("data")
	length := build.Load(build.Param("count"), build.GP64())
	tables, table, done := build.GP64(), build.GP64(), build.GP64()
	build.LEAQ(operand.NewDataAddr(operand.Symbol{Name: "·unpackers"}, 0), tables)
	build.XORQ(done, done)

	build.Label("loop")
	build.CMPQ(done, length)
	build.JAE(operand.LabelRef("end"))
	u := unpacker{build.GP64(), build.GP64(), build.GP64(), done, length, data, build.YMM(), build.YMM(), build.YMM()}
	build.MOVL(miniblock.Offset(miniblockWidth), u.width.As32())
	build.CMPQ(u.width, operand.U8(maxWidth))
	build.JA(operand.LabelRef("end"))
	if hasEven {
		build.TESTL(u.width.As32(), u.width.As32())
		build.JZ(operand.LabelRef("even"))
	}
	build.MOVL(miniblock.Offset(miniblockOffset), u.packed.As32())
	build.ADDQ(data, u.packed)
	build.MOVQ(u.width, u.half)
	build.SHRQ(operand.U8(1), u.half)
	build.MOVQ(u.width, table)
	build.SHLQ(operand.U8(unpackerLogBytes), table)
	entry := operand.Mem{Base: tables, Index: table, Scale: 1}
	build.VMOVDQU(entry.Offset(unpackerShuffle), u.shuffle)
	build.VMOVDQU(entry.Offset(unpackerShifts), u.shifts)
	build.VMOVDQU(entry.Offset(unpackerMask), u.mask)
	body(miniblock, u)
	endMiniblockLoop(miniblock, done)
}

// endMiniblockLoop goes back to "loop" with the next miniblock, and at "end" returns how many are done.
func endMiniblockLoop(miniblock operand.Mem, done reg.GPVirtual) {
	build.ADDQ(operand.U8(miniblockBytes), miniblock.Base)
	build.INCQ(done)
	build.JMP(operand.LabelRef("loop"))

	build.Label("end")
	build.VZEROUPPER()
	build.Store(done, build.ReturnIndex(0))
	build.RET()
}

// chainMiniblocks also writes the start of the miniblock that follows the last one given.
func chainMiniblocks() {
	declare("chainAVX2", "func(miniblocks *int64, count int, data []byte) int")
	start := build.GP64()
	build.MOVQ(operand.Mem{Base: build.Load(build.Param("miniblocks"), build.GP64()), Disp: miniblockStart}, start)
	eachMiniblock(true, func(miniblock operand.Mem, deltas unpacker) {
		chainFour(miniblock, deltas, start)
		sums, other := deltas.next(), build.XMM()
		for range 3 {
			build.VPADDD(deltas.next(), sums, sums)
		}
		build.VEXTRACTI128(operand.U8(1), sums, other)
		build.VPADDD(other, sums.AsX(), sums.AsX())
		for _, swap := range []uint8{0b01_00_11_10, 0b10_11_00_01} {
			build.VPSHUFD(operand.U8(swap), sums.AsX(), other)
			build.VPADDD(other, sums.AsX(), sums.AsX())
		}
		sum := build.GP64()
		build.VMOVD(sums.AsX(), sum.As32())
		build.ADDQ(sum, start)
		build.Label("even")
		least := build.GP64()
		build.MOVQ(miniblock.Offset(miniblockMinDelta), least)
		build.SHLQ(operand.U8(5), least)
		build.ADDQ(least, start)
		build.MOVQ(start, miniblock.Offset(miniblockBytes+miniblockStart))
	})
}

// chainFour takes four miniblocks at once if they have one width, as they mostly do, and then goes back to the loop.
// Every eight deltas have the same shifts, so it adds them first, and shifts the sums.
func chainFour(miniblock operand.Mem, u unpacker, start reg.GPVirtual) {
	const (
		// Eight deltas of up to narrow bits lie within sixteen bytes.
		narrow = 16
		// The sum of four of up to widest bits fits a lane before its shift.
		widest = 23
	)
	after := build.GP64()
	build.LEAQ(operand.Mem{Base: u.done, Disp: 4}, after)
	build.CMPQ(after, u.count)
	build.JA(operand.LabelRef("single"))
	for i := 1; i < 4; i++ {
		build.CMPL(u.width.As32(), miniblock.Offset(i*miniblockBytes+miniblockWidth))
		build.JNE(operand.LabelRef("single"))
	}
	build.CMPL(u.width.As32(), operand.U8(widest))
	build.JA(operand.LabelRef("single"))
	mask, triple, sums := build.YMM(), build.GP64(), [4]reg.VecVirtual{build.YMM(), build.YMM(), build.YMM(), build.YMM()}
	build.VPSLLVD(u.shifts, u.mask, mask)
	build.LEAQ(operand.Mem{Base: u.width, Index: u.width, Scale: 2}, triple)
	sumEach := func(load func(group operand.Mem, lanes reg.VecVirtual)) {
		for i, sum := range sums {
			packed := build.GP64()
			build.MOVL(miniblock.Offset(i*miniblockBytes+miniblockOffset), packed.As32())
			build.ADDQ(u.data, packed)
			for g, group := range []operand.Mem{{}, {Index: u.width, Scale: 1}, {Index: u.width, Scale: 2}, {Index: triple, Scale: 1}} {
				lanes := sum
				if group.Base = packed; g > 0 {
					lanes = build.YMM()
				}
				load(group, lanes)
				build.VPSHUFB(u.shuffle, lanes, lanes)
				if build.VPAND(mask, lanes, lanes); g > 0 {
					build.VPADDD(lanes, sum, sum)
				}
			}
			build.VPSRLVD(u.shifts, sum, sum)
		}
	}
	build.CMPL(u.width.As32(), operand.U8(narrow))
	build.JA(operand.LabelRef("halves"))
	further := build.YMM()
	build.VMOVD(u.half.As32(), further.AsX())
	build.VPBROADCASTB(further.AsX(), further)
	build.VPERM2I128(operand.U8(0x08), further, further, further)
	build.VPADDB(further, u.shuffle, u.shuffle)
	sumEach(func(group operand.Mem, lanes reg.VecVirtual) { build.VBROADCASTI128(group, lanes) })
	build.JMP(operand.LabelRef("summed"))
	build.Label("halves")
	sumEach(func(group operand.Mem, lanes reg.VecVirtual) {
		second := build.GP64()
		build.VBROADCASTI128(group, lanes)
		build.LEAQ(group, second)
		build.VINSERTI128(operand.U8(1), operand.Mem{Base: second, Index: u.half, Scale: 1}, lanes, lanes)
	})
	build.Label("summed")
	build.VPHADDD(sums[1], sums[0], sums[0])
	build.VPHADDD(sums[3], sums[2], sums[2])
	build.VPHADDD(sums[2], sums[0], sums[0])
	build.VEXTRACTI128(operand.U8(1), sums[0], sums[1].AsX())
	build.VPADDD(sums[1].AsX(), sums[0].AsX(), sums[0].AsX())
	for i := range 4 {
		sum, least := build.GP64(), build.GP64()
		build.VPEXTRD(operand.U8(i), sums[0].AsX(), sum.As32())
		build.MOVQ(miniblock.Offset(i*miniblockBytes+miniblockMinDelta), least)
		build.SHLQ(operand.U8(5), least)
		build.ADDQ(least, sum)
		build.ADDQ(sum, start)
		build.MOVQ(start, miniblock.Offset((i+1)*miniblockBytes+miniblockStart))
	}
	build.ADDQ(operand.U8(4*miniblockBytes), miniblock.Base)
	build.ADDQ(operand.U8(4), u.done)
	build.JMP(operand.LabelRef("loop"))
	build.Label("single")
}

// decodeMiniblocks adds running sums of the deltas, which fit 32 bits, to the line Start + i*MinDelta.
func decodeMiniblocks() {
	declare("decodeAVX2", "func(dst []int64, miniblocks *int64, count int, data []byte) int")
	dst, lastLane, zero := operand.Mem{Base: pointer("dst")}, constant32(7), build.YMM()
	build.VPXOR(zero, zero, zero)
	eachMiniblock(false, func(miniblock operand.Mem, deltas unpacker) {
		line, step := startLine(miniblock, zero)
		carry := build.YMM()
		build.VPXOR(carry, carry, carry)
		for group := range 4 {
			own := deltas.next()
			sums, wide := runningSums(own), build.YMM()
			build.VPADDD(carry, sums, sums)
			build.VPERMD(sums, lastLane, carry)
			build.VPSUBD(own, sums, sums)
			for half := range 2 {
				if half == 1 {
					build.VEXTRACTI128(operand.U8(1), sums, sums.AsX())
				}
				build.VPMOVZXDQ(sums.AsX(), wide)
				build.VPADDQ(line, wide, wide)
				build.VMOVDQU(wide, dst.Offset(64*group+32*half))
				build.VPADDQ(step, line, line)
			}
		}
		build.ADDQ(operand.U32(32*8), dst.Base)
	})
}

// decodeLowHalves is decodeMiniblocks in 32 bits, less an origin.
func decodeLowHalves() {
	declare("decodeLowAVX2", "func(dst []int32, miniblocks *int64, count int, data []byte, origin uint32) int")
	dst, lastLane := operand.Mem{Base: pointer("dst")}, constant32(7)
	origin := broadcast32(build.Load(build.Param("origin"), build.GP32()))
	eachMiniblock(false, func(miniblock operand.Mem, deltas unpacker) {
		start, step := build.YMM(), build.YMM()
		build.VPBROADCASTD(miniblock.Offset(miniblockStart), start)
		build.VPBROADCASTD(miniblock.Offset(miniblockMinDelta), step)
		build.VPSUBD(origin, start, start)
		for group := range 4 {
			own := deltas.next()
			build.VPADDD(step, own, own)
			sums := runningSums(own)
			build.VPADDD(start, sums, sums)
			if group < 3 {
				build.VPERMD(sums, lastLane, start)
			}
			build.VPSUBD(own, sums, sums)
			build.VMOVDQU(sums, dst.Offset(32*group))
		}
		build.ADDQ(operand.U32(32*4), dst.Base)
	})
}

// startLine returns Start + i*MinDelta for i from 0 to 3, and 4*MinDelta.
func startLine(miniblock operand.Mem, zero reg.VecVirtual) (line, step reg.VecVirtual) {
	line, step = build.YMM(), build.YMM()
	part := build.YMM()
	build.VPBROADCASTQ(miniblock.Offset(miniblockStart), line)
	build.VPBROADCASTQ(miniblock.Offset(miniblockMinDelta), step)
	for _, lanes := range []uint8{0b11_00_11_00, 0b11_11_00_00} {
		build.VPBLENDD(operand.U8(lanes), step, zero, part)
		build.VPADDQ(part, line, line)
		build.VPADDQ(step, step, step)
	}
	return line, step
}

// runningSums returns in each lane the sum of the lanes up to and including it.
func runningSums(lanes reg.VecVirtual) reg.VecVirtual {
	sums, moved := build.YMM(), build.YMM()
	build.VPSLLDQ(operand.U8(4), lanes, moved)
	build.VPADDD(moved, lanes, sums)
	build.VPSLLDQ(operand.U8(8), sums, moved)
	build.VPADDD(moved, sums, sums)
	build.VPSHUFD(operand.U8(0xff), sums, moved)
	build.VPERM2I128(operand.U8(0x08), moved, moved, moved)
	build.VPADDD(moved, sums, sums)
	return sums
}
