import { useEffect } from "preact/hooks";
import { ActivityScreen } from "../activity/ActivityScreen";
import { AdviceScreen } from "../advice/AdviceScreen";
import { login } from "../api/login";
import { Workbench } from "../editor/Workbench";
import { loadHistory } from "../history/history";
import { DropZone } from "../import/DropZone";
import { loadCatalog } from "../schema/catalog";
import { Inspector } from "../statistics/Inspector";
import { Header } from "./Header";
import { LoginForm } from "./LoginForm";
import { isDrawerOpen, screen } from "./navigation";
import { Sidebar } from "./Sidebar";

function Console() {
  useEffect(() => {
    loadHistory();
    void loadCatalog();
  }, []);
  return (
    <div class="console">
      <Header />
      <div class="panes">
        <Sidebar />
        <main onPointerDown={() => (isDrawerOpen.value = false)}>
          <Workbench hidden={screen.value !== "Query"} />
          {screen.value === "Activity" && <ActivityScreen />}
          {screen.value === "Advice" && <AdviceScreen />}
        </main>
        <Inspector />
      </div>
      <DropZone />
    </div>
  );
}

export const App = () => (login.value ? <Console /> : login.value === null ? <LoginForm /> : null);
