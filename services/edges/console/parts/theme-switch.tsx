import { type ReactNode, useLayoutEffect, useState } from "react";

export function ThemeSwitch(): ReactNode {
  const [theme, setTheme] = useState(localStorage.getItem("theme") ?? "light dark");
  useLayoutEffect(() => {
    document.documentElement.style.colorScheme = theme;
    localStorage.setItem("theme", theme);
    dispatchEvent(new Event("themechange"));
  }, [theme]);
  return (
    <select aria-label="Theme" value={theme} onChange={({ target }) => setTheme(target.value)}>
      <option value="light dark">System theme</option>
      <option value="light">Light</option>
      <option value="dark">Dark</option>
    </select>
  );
}
