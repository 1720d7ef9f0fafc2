import { render } from "preact";
import { resumeLogin } from "./api/login";
import { App } from "./shell/App";

void resumeLogin();
render(<App />, document.body.appendChild(document.createElement("div")));
