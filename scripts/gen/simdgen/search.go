package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

// findPair returns the first i with heads[i] == head and tails[i] == tail, or len(heads), a multiple of 32 above 0.
func findPair() {
	build.TEXT("findPairAVX2", build.NOSPLIT, "func(heads, tails []byte, head, tail uint32) int")
	build.Pragma("noescape")
	heads, tails := pointer("heads"), pointer("tails")
	length := build.Load(build.Param("heads").Len(), build.GP64())
	head := broadcast32(build.Load(build.Param("head"), build.GP32()))
	tail := broadcast32(build.Load(build.Param("tail"), build.GP32()))
	build.VPBROADCASTB(head.AsX(), head)
	build.VPBROADCASTB(tail.AsX(), tail)
	at, mask, isHead, isTail := build.GP64(), build.GP64(), build.YMM(), build.YMM()
	build.XORQ(at, at)

	build.Label("loop")
	build.VPCMPEQB(operand.Mem{Base: heads, Index: at, Scale: 1}, head, isHead)
	build.VPCMPEQB(operand.Mem{Base: tails, Index: at, Scale: 1}, tail, isTail)
	build.VPAND(isHead, isTail, isHead)
	build.VPMOVMSKB(isHead, mask.As32())
	build.TESTL(mask.As32(), mask.As32())
	build.JNZ(operand.LabelRef("found"))
	build.ADDQ(operand.U8(32), at)
	build.CMPQ(at, length)
	build.JB(operand.LabelRef("loop"))
	build.JMP(operand.LabelRef("done"))

	build.Label("found")
	build.BSFL(mask.As32(), mask.As32())
	build.ADDQ(mask, at)
	build.Label("done")
	build.VZEROUPPER()
	build.Store(at, build.ReturnIndex(0))
	build.RET()
}
