package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// wordBlock is how many words these kernels take at once. Their number is a positive multiple of it.
const wordBlock = 32

// eachBlock runs body with the index of the first word of each block.
func eachBlock(body func(index reg.GPVirtual)) {
	length, index := build.Load(build.Param("words").Len(), build.GP64()), build.GP64()
	build.XORQ(index, index)
	build.Label("loop")
	body(index)
	build.ADDQ(operand.U8(wordBlock), index)
	build.CMPQ(index, length)
	build.JB(operand.LabelRef("loop"))
}

// extent leaves in lanes four registers of words, among which are the least and the greatest.
func extent(size int) {
	declare(fmt.Sprintf("extentInt%dAVX2", 8*size), fmt.Sprintf("func(lanes *[%d]int%d, words []int%[2]d)", 4*32/size, 8*size))
	words := pointer("words")
	var kept [4]reg.VecVirtual
	for i := range kept {
		kept[i] = build.YMM()
		build.VMOVDQU(operand.Mem{Base: words}, kept[i])
	}
	eachBlock(func(index reg.GPVirtual) {
		for register := range wordBlock * size / 32 {
			next, least, greatest := build.YMM(), kept[register%2], kept[2+register%2]
			build.VMOVDQU(operand.Mem{Base: words, Index: index, Scale: uint8(size), Disp: 32 * register}, next)
			if size == 4 {
				build.VPMINSD(next, least, least)
				build.VPMAXSD(next, greatest, greatest)
				continue
			}
			lower, higher := build.YMM(), build.YMM()
			build.VPCMPGTQ(next, least, lower)
			build.VPCMPGTQ(greatest, next, higher)
			build.VPBLENDVB(lower, next, least, least)
			build.VPBLENDVB(higher, next, greatest, greatest)
		}
	})
	lanes := build.Load(build.Param("lanes"), build.GP64())
	for i := range kept {
		build.VMOVDQU(kept[i], operand.Mem{Base: lanes, Disp: 32 * i})
	}
	build.VZEROUPPER()
	build.RET()
}

// middleQuarters swaps those of a register, which undoes the order in which packing leaves them.
const middleQuarters = operand.U8(0b11_01_10_00)

// reduce subtracts base from the low halves of the words, and packs the differences.
func reduce(from, to int) {
	declare(fmt.Sprintf("reduceInt%dTo%dAVX2", 8*from, 8*to), fmt.Sprintf("func(dst *byte, words []int%d, base uint32)", 8*from))
	dst, words := build.Load(build.Param("dst"), build.GP64()), pointer("words")
	base := broadcast32(build.Load(build.Param("base"), build.GP32()))
	eachBlock(func(index reg.GPVirtual) {
		for i, lanes := range packed(operand.Mem{Base: words, Index: index, Scale: uint8(from)}, base, to) {
			build.VMOVDQU(lanes, operand.Mem{Base: dst, Index: index, Scale: uint8(to), Disp: 32 * i})
		}
	})
	build.VZEROUPPER()
	build.RET()
}

// packed returns the registers of a block of words less base, which may be nil, in lanes of the given size.
func packed(words operand.Mem, base reg.VecVirtual, size int) (registers []reg.VecVirtual) {
	for group := range wordBlock / 8 {
		lanes, source := build.YMM(), words.Offset(8*int(words.Scale)*group)
		if build.VMOVDQU(source, lanes); words.Scale == 8 {
			build.VSHUFPS(operand.U8(0b10_00_10_00), source.Offset(32), lanes, lanes)
			build.VPERMQ(middleQuarters, lanes, lanes)
		}
		if base != nil {
			build.VPSUBD(base, lanes, lanes)
		}
		registers = append(registers, lanes)
	}
	for packs := []func(...operand.Op){build.VPACKUSDW, build.VPACKUSWB}; len(registers) > size; packs = packs[1:] {
		for i := range len(registers) / 2 {
			packs[0](registers[2*i+1], registers[2*i], registers[2*i])
			build.VPERMQ(middleQuarters, registers[2*i], registers[2*i])
			registers[i] = registers[2*i]
		}
		registers = registers[:len(registers)/2]
	}
	return registers
}

// planeBytes is the distance from the low bytes of a table's entries to their high bytes.
const planeBytes = 128

// lookUp shuffles each sixteen of a table's entries by the codes, which it then lowers by sixteen. A code below zero gives zero.
func lookUp(size int) {
	declare(fmt.Sprintf("lookUpUint%dAVX2", 8*size), fmt.Sprintf("func(dst []uint%d, words []int32, planes *uint8, entries int)", 8*size))
	dst, words, sixteens := pointer("dst"), pointer("words"), constant32(0x10101010)
	planes, entries := build.Load(build.Param("planes"), build.GP64()), build.Load(build.Param("entries"), build.GP64())
	eachBlock(func(index reg.GPVirtual) {
		codes, entry := packed(operand.Mem{Base: words, Index: index, Scale: 4}, nil, 1)[0], build.GP64()
		found := []reg.VecVirtual{build.YMM(), build.YMM()}[:size]
		for _, plane := range found {
			build.VPXOR(plane, plane, plane)
		}
		if size == 2 {
			build.VPERMQ(middleQuarters, codes, codes)
		}
		build.XORQ(entry, entry)
		build.Label("sixteen")
		for i, plane := range found {
			lanes := build.YMM()
			build.VBROADCASTI128(operand.Mem{Base: planes, Index: entry, Scale: 1, Disp: i * planeBytes}, lanes)
			build.VPSHUFB(codes, lanes, lanes)
			build.VPXOR(lanes, plane, plane)
		}
		build.VPSUBB(sixteens, codes, codes)
		build.ADDQ(operand.U8(16), entry)
		build.CMPQ(entry, entries)
		build.JB(operand.LabelRef("sixteen"))
		if size == 2 {
			first := build.YMM()
			build.VPUNPCKLBW(found[1], found[0], first)
			build.VPUNPCKHBW(found[1], found[0], found[1])
			found[0] = first
		}
		for i, lanes := range found {
			build.VMOVDQU(lanes, operand.Mem{Base: dst, Index: index, Scale: uint8(size), Disp: 32 * i})
		}
	})
	build.VZEROUPPER()
	build.RET()
}

// presence leaves in lanes, between them, the bit of each word.
func presence() {
	declare("presenceAVX2", "func(lanes *[8]uint32, words []int32)")
	words, one, seen := pointer("words"), constant32(1), build.YMM()
	build.VPXOR(seen, seen, seen)
	eachBlock(func(index reg.GPVirtual) {
		for group := range wordBlock / 8 {
			bits := build.YMM()
			build.VPSLLVD(operand.Mem{Base: words, Index: index, Scale: 4, Disp: 32 * group}, one, bits)
			build.VPOR(bits, seen, seen)
		}
	})
	build.VMOVDQU(seen, operand.Mem{Base: build.Load(build.Param("lanes"), build.GP64())})
	build.VZEROUPPER()
	build.RET()
}
