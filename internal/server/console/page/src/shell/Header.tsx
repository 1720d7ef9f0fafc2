import { login, logOut, switchDatabase } from "../api/login";
import { session } from "../api/session";
import { ChooseFiles } from "../import/DropZone";
import { databases } from "../schema/catalog";
import { inspect } from "../statistics/subject";
import { IconButton } from "../ui/Icon";
import { Select } from "../ui/Select";
import { isDrawerOpen, linkTo, screen, screens } from "./navigation";
import { theme, toggleTheme } from "./theme";

export const Brand = () => (
  <h1 class="brand">
    <img src="console/icon.svg" alt="" width={22} height={22} /> <span>Winnow</span>
  </h1>
);

export function Header() {
  const { user = "", database = "" } = login.value ?? {};
  const names = databases.value.includes(database) ? databases.value : [database, ...databases.value];
  return (
    <header class="top">
      <span class="narrow-only">
        <IconButton icon="sidebar" label="Tables and history" onClick={() => (isDrawerOpen.value = !isDrawerOpen.value)} />
      </span>
      <Brand />
      <nav aria-label="Screens">
        {screens.map((name) => (
          <a
            key={name}
            href={linkTo(name)}
            onClick={() => inspect(undefined)}
            aria-current={name === screen.value ? "page" : undefined}
          >
            {name}
          </a>
        ))}
      </nav>
      <span class="gap" />
      <ChooseFiles class="quiet" label="Import" />
      <span class="who">
        <span class="muted">{user} on</span>
        <Select
          label="Database"
          hidesLabel
          value={database}
          choices={names.map((name) => [name, name])}
          disabled={Boolean(session.value.transaction)}
          onChange={switchDatabase}
        />
      </span>
      <IconButton
        icon={theme.value === "dark" ? "sun" : "moon"}
        label={theme.value === "dark" ? "Light theme" : "Dark theme"}
        onClick={toggleTheme}
      />
      <IconButton icon="leave" label="Log out" onClick={logOut} />
    </header>
  );
}
