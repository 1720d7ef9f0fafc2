package snapshot

import (
	"strings"

	"github.com/winnowdb/winnow/internal/value/types"
)

// PartitionKey joins the keys of the values, each with 00 written as 00 FF and ended by 00 00. NULL comes last.
func PartitionKey(keyTypes []types.Type, values []types.Value) string {
	var key strings.Builder
	for i, value := range values {
		if value.Null {
			key.WriteString("\x02")
		} else {
			key.WriteString("\x01" + strings.ReplaceAll(string(types.AppendKey(nil, keyTypes[i], value)), "\x00", "\x00\xff") + "\x00\x00")
		}
	}
	return key.String()
}

// PartitionName names a partition as in venue=XNYS/day=2024-05-01. Text that could be misread there is quoted.
func PartitionName(labels []string, keyTypes []types.Type, values []types.Value) string {
	parts := make([]string, len(values))
	for i, value := range values {
		text := "NULL"
		if !value.Null {
			if text = types.Format(nil, keyTypes[i], value); text == "NULL" || strings.ContainsAny(text, "/'") {
				text = "'" + strings.ReplaceAll(text, "'", "''") + "'"
			}
		}
		parts[i] = labels[i] + "=" + text
	}
	return strings.Join(parts, "/")
}
