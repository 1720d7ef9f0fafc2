package function

// RowsPerBlock is how many row ids share the block number of a ctid. Clients divide a table among their
// connections by ranges of blocks.
const RowsPerBlock = 256

// TidOfRow gives the ctid of a row id. As in PostgreSQL no offset is 0, so a range may include both its ends.
var TidOfRow = Pure1(func(id int64) int64 { return (id-1)/RowsPerBlock<<16 | ((id-1)%RowsPerBlock + 1) }).AsRising().AsOneToOne().Named("tid")
