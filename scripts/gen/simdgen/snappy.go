package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

// The layout of simd.snappyTag.
const (
	tagMask   = 0
	tagOffset = 4
	tagLength = 6
	tagBytes  = 8
)

// snappy decodes elements while both positions lie below their limits. Literals and copies take the same path, since
// which comes next cannot be predicted. It stops at an element that is long or invalid, or has a four-byte offset that is short.
func snappy() {
	declare("snappyAVX2", "func(dst, src []byte, written, read, writeLimit, readLimit int) (newWritten, newRead int)")
	dst, src := pointer("dst"), pointer("src")
	at := func(name string, base operand.Op) operand.Mem {
		position := build.Load(build.Param(name), build.GP64())
		build.ADDQ(base, position)
		return operand.Mem{Base: position}
	}
	out, in, outLimit, inLimit := at("written", dst), at("read", src), at("writeLimit", dst), at("readLimit", src)
	tags, tag, length, offset, from, next := build.GP64(), build.GP64(), build.GP64(), build.GP64(), build.GP64(), build.GP64()
	build.LEAQ(operand.NewDataAddr(operand.Symbol{Name: "·snappyTags"}, 0), tags)
	lanes, source := build.YMM(), operand.Mem{Base: from}
	build.MOVBLZX(in, tag.As32())

	build.Label("loop")
	build.CMPQ(in.Base, inLimit.Base)
	build.JAE(operand.LabelRef("end"))
	build.CMPQ(out.Base, outLimit.Base)
	build.JAE(operand.LabelRef("end"))
	entry, kind := operand.Mem{Base: tags, Index: tag, Scale: tagBytes}, build.GP64()
	build.MOVL(tag.As32(), next.As32())
	build.SHRL(operand.U8(2), next.As32())
	build.MOVL(tag.As32(), kind.As32())
	build.MOVL(in.Offset(1), offset.As32())
	build.ANDL(entry.Offset(tagMask), offset.As32())
	build.ORW(entry.Offset(tagOffset), offset.As16())
	build.MOVWLZX(entry.Offset(tagLength), length.As32())
	build.MOVQ(out.Base, from)
	build.SUBQ(offset, from)
	// The next tag is loaded from both places where it may be, which shortens the chain from one element to the next.
	other := build.GP64()
	build.ANDL(operand.U8(3), kind.As32())
	build.MOVBLZX(operand.Mem{Base: in.Base, Index: next, Scale: 1, Disp: 2}, tag.As32())
	build.MOVBLZX(operand.Mem{Base: in.Base, Index: kind, Scale: 1, Disp: 1}, other.As32())
	build.CMOVLNE(other.As32(), tag.As32())
	build.CMOVLEQ(length.As32(), kind.As32())
	build.LEAQ(in.Offset(1), next)
	build.CMOVQEQ(next, from)
	build.MOVQ(from, other)
	build.CMOVQEQ(dst, other)
	build.CMPQ(other, dst)
	build.JB(operand.LabelRef("end"))
	build.CMPL(offset.As32(), length.As32())
	build.JB(operand.LabelRef("overlaps"))
	build.VMOVDQU(source, lanes)
	build.VMOVDQU(lanes, out)
	build.CMPL(length.As32(), operand.U8(32))
	build.JA(operand.LabelRef("rest"))
	build.Label("advance")
	build.LEAQ(operand.Mem{Base: next, Index: kind, Scale: 1}, in.Base)
	build.ADDQ(length, out.Base)
	build.JMP(operand.LabelRef("loop"))

	build.Label("rest")
	build.VMOVDQU(source.Offset(32), lanes)
	build.VMOVDQU(lanes, out.Offset(32))
	build.JMP(operand.LabelRef("advance"))

	build.Label("overlaps")
	build.TESTL(offset.As32(), offset.As32())
	build.JZ(operand.LabelRef("far"))
	build.CMPL(offset.As32(), operand.U8(16))
	build.JB(operand.LabelRef("repeats"))
	for i := range 4 {
		build.VMOVDQU(source.Offset(16*i), lanes.AsX())
		build.VMOVDQU(lanes.AsX(), out.Offset(16*i))
	}
	build.JMP(operand.LabelRef("advance"))

	build.Label("repeats")
	build.VBROADCASTI128(source, lanes)
	build.LEAQ(operand.NewDataAddr(operand.Symbol{Name: "·repetitions"}, 0), from)
	build.SHLL(operand.U8(6), offset.As32())
	for i := range 2 {
		repeated := build.YMM()
		build.VPSHUFB(operand.Mem{Base: from, Index: offset, Scale: 1, Disp: 32 * i}, lanes, repeated)
		build.VMOVDQU(repeated, out.Offset(32*i))
	}
	build.JMP(operand.LabelRef("advance"))

	// The table gives no offset for a copy that has four bytes of it.
	build.Label("far")
	build.CMPL(kind.As32(), operand.U8(3))
	build.JNE(operand.LabelRef("end"))
	build.MOVL(in.Offset(1), offset.As32())
	build.CMPQ(offset, operand.U8(64))
	build.JB(operand.LabelRef("end"))
	build.SUBQ(offset, from)
	build.JB(operand.LabelRef("end"))
	build.CMPQ(from, dst)
	build.JB(operand.LabelRef("end"))
	build.INCL(kind.As32())
	build.MOVBLZX(in.Offset(5), tag.As32())
	build.VMOVDQU(source, lanes)
	build.VMOVDQU(lanes, out)
	build.JMP(operand.LabelRef("rest"))

	build.Label("end")
	build.VZEROUPPER()
	build.SUBQ(dst, out.Base)
	build.Store(out.Base, build.ReturnIndex(0))
	build.SUBQ(pointer("src"), in.Base)
	build.Store(in.Base, build.ReturnIndex(1))
	build.RET()
}
