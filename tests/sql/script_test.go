package sql_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/sqlfront"
)

const (
	inputMark  = "<<<<"
	outputMark = "----"
)

var winnowComment = regexp.MustCompile(`(?s)/\*winnow(.*?)\*/`)

// A block is one statement of a test file, in the format that README.md describes.
type block struct {
	line int
	// head is the block's text before its output.
	head []string
	want []string

	sql, input string
	session    string

	winnowOnly, plan, messages bool
}

func readScript(path string) ([]*block, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var blocks []*block
	line := 1
	for paragraph := range strings.SplitSeq(strings.TrimRight(string(text), "\n"), "\n\n") {
		b := &block{line: line}
		b.head, b.want = cutAt(strings.Split(paragraph, "\n"), outputMark)
		if err := b.readHead(); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, line, err)
		}
		blocks = append(blocks, b)
		line += strings.Count(paragraph, "\n") + 2
	}
	return blocks, nil
}

func cutAt(lines []string, mark string) (before, after []string) {
	if i := slices.Index(lines, mark); i >= 0 {
		return lines[:i], lines[i+1:]
	}
	return lines, nil
}

func (b *block) readHead() error {
	statement, input := cutAt(b.head, inputMark)
	for _, line := range input {
		if quoted, ok := strings.CutPrefix(line, "@raw "); ok {
			raw, err := strconv.Unquote(quoted)
			if err != nil {
				return fmt.Errorf("%s: %w", line, err)
			}
			b.input += raw
		} else {
			b.input += line + "\n"
		}
	}
	for i, line := range statement {
		switch directive, argument, _ := strings.Cut(line, " "); {
		case strings.HasPrefix(line, "#"):
		case directive == "@winnow":
			b.winnowOnly = true
		case directive == "@plan":
			b.winnowOnly, b.plan = true, true
		case directive == "@messages":
			b.messages = true
		case directive == "@session":
			b.session = argument
		case strings.HasPrefix(line, "@"):
			return fmt.Errorf("unknown directive %s", directive)
		default:
			b.sql = strings.Join(statement[i:], "\n")
			return nil
		}
	}
	return nil
}

func writeScript(path string, blocks []*block) error {
	var paragraphs []string
	for _, b := range blocks {
		lines := b.head
		if b.sql != "" {
			lines = slices.Concat(b.head, []string{outputMark}, b.want)
		}
		paragraphs = append(paragraphs, strings.Join(lines, "\n")+"\n")
	}
	return os.WriteFile(path, []byte(strings.Join(paragraphs, "\n")), 0o644)
}

// unorderedStatements reports, for each statement of sql, whether its rows may come in any order.
func unorderedStatements(sql string) []bool {
	statements, err := sqlfront.Parse(sql)
	if err != nil {
		return nil
	}
	unordered := make([]bool, len(statements))
	for i, statement := range statements {
		node := statement.Node
		if query := node.GetCopyStmt().GetQuery(); query != nil {
			node = query
		}
		query := node.GetSelectStmt()
		unordered[i] = query != nil && len(query.SortClause) == 0 || node.GetCopyStmt() != nil ||
			node.GetInsertStmt() != nil || node.GetUpdateStmt() != nil || node.GetDeleteStmt() != nil || node.GetMergeStmt() != nil
	}
	return unordered
}
