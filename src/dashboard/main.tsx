import { render } from "preact";
import { App } from "./app.tsx";
import { followLinks } from "./location.ts";
import { listenForShortcuts } from "./shortcuts.ts";

followLinks();
listenForShortcuts();
render(<App />, document.body);
