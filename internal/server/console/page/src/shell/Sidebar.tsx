import { useState } from "preact/hooks";
import { HistoryList } from "../history/HistoryList";
import { loadCatalog } from "../schema/catalog";
import { Tree } from "../schema/Tree";
import { Icon, IconButton } from "../ui/Icon";
import { Splitter } from "../ui/Splitter";
import { Tabs } from "../ui/Tabs";
import { isDrawerOpen } from "./navigation";

const lists = ["Tables", "History"] as const;

export function Sidebar() {
  const [list, setList] = useState<(typeof lists)[number]>("Tables");
  const [filter, setFilter] = useState("");
  const prompt = list === "Tables" ? "Find a table or column" : "Find a statement";
  const List = list === "Tables" ? Tree : HistoryList;
  return (
    <aside class={isDrawerOpen.value ? "sidebar open" : "sidebar"} aria-label="Browse">
      <div class="sidebar-body">
        <div class="toolbar">
          <Tabs panel="browsed" label="List" names={lists} current={list} onChange={(name) => (setList(name), setFilter(""))} />
          <span class="gap" />
          {list === "Tables" && <IconButton icon="refresh" label="Refresh" onClick={loadCatalog} />}
        </div>
        <div class="search">
          <Icon name="search" />
          <input
            type="search"
            aria-label={prompt}
            placeholder={prompt}
            value={filter}
            onInput={(event) => setFilter(event.currentTarget.value)}
          />
        </div>
        <div id="browsed" role="tabpanel" aria-label={list}>
          <List filter={filter.trim().toLowerCase()} />
        </div>
      </div>
      <Splitter name="sidebar-width" label="Width of the sidebar" orientation="vertical" initial={272} least={200} most={560} />
    </aside>
  );
}
