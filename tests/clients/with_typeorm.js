// TypeORM makes its tables at the first start, finds nothing to change at the second, and follows a changed model at the third.
const { DataSource, EntitySchema } = require("typeorm");

const show = (value) => console.dir(value, { depth: null, breakLength: Infinity });

const model = (changed) => [
  new EntitySchema({
    name: "team",
    columns: { id: { type: "uuid", primary: true, generated: "uuid" }, name: { type: "varchar", length: 30, unique: true, comment: "As shown" } },
  }),
  new EntitySchema({
    name: "person",
    columns: {
      id: { type: "int", primary: true, generated: true },
      rank: { type: "enum", enum: changed ? ["guest", "member", "owner"] : ["guest", "member"], default: "guest" },
      tags: { type: "text", array: true, default: [] },
      profile: { type: "jsonb", default: {} },
      score: { type: "numeric", precision: changed ? 12 : 6, scale: 2, default: 0 },
      doubled: { type: "int", generatedType: "STORED", asExpression: "id * 2" },
      joined: { type: "timestamptz", createDate: true, select: false },
      ...(changed && { host: { type: "inet", nullable: true } }),
    },
    relations: {
      team: { type: "many-to-one", target: "team", onDelete: "CASCADE" },
      visits: { type: "many-to-many", target: "team", joinTable: true },
    },
    indices: [{ columns: ["score"], unique: true, where: "score > 100" }],
    checks: [{ expression: "score >= 0" }],
  }),
];

async function main() {
  for (const [start, changed] of [false, false, true, true].entries()) {
    const source = await new DataSource({ type: "postgres", database: process.env.PGDATABASE, entities: model(changed) }).initialize();
    show((await source.driver.createSchemaBuilder().log()).upQueries.map((change) => change.query));
    await source.synchronize();
    const team = await source.getRepository("team").save({ name: `team ${start}` });
    const people = source.getRepository("person");
    await people.save({ rank: "member", tags: ["a"], score: start, team, visits: [team] });
    const found = await people.find({ relations: { team: true, visits: true }, order: { id: "DESC" }, take: 2 });
    show(found.map((person) => ({ ...person, team: person.team.name, visits: person.visits.length })));
    await source.destroy();
  }
}

main();
